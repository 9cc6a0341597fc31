import assert from "node:assert/strict";
import { unlock } from "../../src/state/unlock.ts";
import { configMap, eventually, fakeCloud, sandbox, withGit } from "../support/mod.ts";
import { httpRemote, LOGIN, withLogin } from "./http_remote.ts";
import { GIT_STATE, storeOptions, team } from "./team.ts";

withGit.test("a run with nothing to do fetches once, and none touches the clone", async () => {
  await using box = await sandbox();
  const git = await team(box);
  await using remote = await httpRemote(git);
  const entry = (name: string) => ({ name, source: `./${name}.yaml` });
  await box.cluster("a", { resources: [entry("web"), entry("orphan")] });
  await box.cluster("b");
  await git.commit({
    ...GIT_STATE,
    "web.yaml": configMap("web"),
    "orphan.yaml": configMap("orphan"),
  });

  // As actions/checkout leaves it. Git's trace has every command line, also those of its helpers.
  const first = await git.clone({ url: remote.url });
  const header = `http.${new URL(remote.url).origin}/.extraheader`;
  await git.git(["config", header, `AUTHORIZATION: Basic ${btoa(LOGIN)}`], first);
  const files = await box.snapshot(first.cwd);
  box.env.GIT_TRACE = `${box.root}/trace`;
  await box.ok(["reconcile"], first);
  assert.deepEqual(await box.snapshot(first.cwd), files);
  assert.deepEqual(Object.keys((await git.read("a")).appliedResources), ["web", "orphan"]);

  box.env.GIT_TRACE = undefined;
  await box.cluster("a", { resources: [entry("web")] });
  await git.commit();
  const second = await git.clone({ url: withLogin(remote.url) });
  box.env.GIT_TRACE = `${box.root}/trace`;
  for (const command of ["reconcile", "diff"]) {
    remote.sessions.length = 0;
    await box.ok([command, "--detailed-exitcode"], second);
    assert.deepEqual(remote.sessions, ["fetch"]);
  }
  const trace = await box.read(box.env.GIT_TRACE);
  assert.match(trace, /remote-http/);
  assert.ok(!trace.includes("s3cret") && !trace.includes(btoa(LOGIN)));
  const homes = [first.env.HYVE_HOME!, second.env.HYVE_HOME!];
  assert.equal(
    (await box.start("grep", ["-rE", `s3cret|${btoa(LOGIN)}`, ...homes]).result).code,
    1,
  );
});

withGit.test("killed at every save, a run is finished by a fresh clone", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await using remote = await httpRemote(git);
  // The run of the first is killed at its first push, that of the second at its second, and so on.
  const names = Array.from({ length: 12 }, (_, at) => `c${at + 1}`);
  for (const name of names) {
    await box.write({ [`${name}.yaml`]: configMap(name) });
    await cloud.cluster(name, { resources: [{ name: "web", source: `./${name}.yaml` }] });
  }
  await git.commit(GIT_STATE);
  // The script goes on only once its output is on the remote, as a slow create would.
  await cloud.inject(
    "create",
    `echo "HYVE_CLUSTER_ID=id-$HYVE_CLUSTER_NAME"
     until git -C ${git.remote} grep -q CLUSTER_ID "hyve-state/$HYVE_CLUSTER_NAME"; do
       sleep 0.05
     done`,
  );

  const killed: string[] = [];
  for (const name of names) {
    const doomed = await git.clone({ url: withLogin(remote.url) });
    const run = box.spawn(["reconcile", name], doomed);
    let pushes = 0;
    remote.afterPush = async () => `c${++pushes}` === name && !!await run.kill("SIGKILL");
    if ((await run.result).code === 0) break;
    assert.equal(`c${pushes}`, name, run.output);
    for (const directory of [doomed.cwd, doomed.env.HYVE_HOME!]) await box.remove(directory);
    await unlock(storeOptions(box, "git"), name);
    killed.push(name);
  }
  assert.ok(killed.length > 5 && killed.length < names.length, `Killed: ${killed}`);

  await cloud.calls();
  const absent = killed.filter((name) => !box.exists(`${cloud.directory}/${name}.status`));
  await box.ok(["reconcile", "--accept-create", ...killed], await git.clone());
  const creates = (await cloud.calls()).filter((call) => call.startsWith("create"));
  assert.deepEqual(creates.sort(), absent.map((name) => `create ${name}`).sort());
  for (const name of killed) {
    const { driverOutputs, appliedResources: { web }, ...rest } = await git.read(name);
    const live = await box.api("GET", `/api/v1/namespaces/${box.namespace}/configmaps/${name}`);
    assert.deepEqual(
      [driverOutputs.HYVE_CLUSTER_ID, web.objects[0].uid, web.unfinished, rest.unfinishedCreate],
      [`id-${name}`, live.metadata.uid, undefined, undefined],
    );
  }
});

withGit.test("a push that the remote refuses starts nothing, and loses no output", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await cloud.cluster("dev");
  await git.commit(GIT_STATE);
  await git.beforePush("echo no pushes today >&2; exit 1");
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /Cannot push the branch hyve-state\/dev[^]*no pushes today/);
  assert.deepEqual(await cloud.calls(), ["status dev"]);

  await git.beforePush(`! grep -q create ${cloud.log}`);
  await cloud.inject("create", `printf 'HYVE_A=1\\nHYVE_B=2\\n'; ${git.gate("never").script}`);
  const path = (await box.fails(["reconcile"])).stderr.match(/kept in (\S+)/)![1]!;
  assert.ok(path.startsWith(box.hyveHome));
  assert.deepEqual((await box.readYaml(path)).driverOutputs, { HYVE_A: "1", HYVE_B: "2" });
  assert.ok((await git.read("dev")).unfinishedCreate);
});

withGit.test("a remote that is out of reach is an error, and one that drops replies is not", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await using remote = await httpRemote(git);
  await cloud.cluster("dev");
  await git.commit(GIT_STATE);
  const clone = await git.clone({ url: withLogin(remote.url) });

  remote.afterPush = () => true;
  const creating = git.gate("creating");
  await cloud.inject("create", creating.script);
  const run = box.spawn(["reconcile"], clone);
  // It is also down for a moment, just as the create prints its output.
  await eventually(creating.reached);
  remote.down = true;
  await creating.open();
  await eventually(() => remote.dropped >= 2);
  remote.down = false;
  assert.equal((await run.result).code, 0, run.output);
  assert.deepEqual(await cloud.calls(), ["status dev", "create dev", "status dev", "auth dev"]);
  assert.equal((await git.read("dev")).driverOutputs.HYVE_CLUSTER_ID, "id-dev");
  assert.equal((await git.read("dev", "branch.json")).lock, undefined);

  // The home has a copy of the state, which must not be used.
  remote.down = true;
  for (const command of [["reconcile"], ["diff"], ["cluster", "list"]]) {
    const { stderr } = await box.fails(command, clone);
    assert.match(stderr, /Cannot reach http:\/\/127.*, which holds the state/);
    assert.doesNotMatch(stderr, /s3cret/);
  }
  assert.deepEqual(await cloud.calls(), []);
  await box.ok(["validate"], clone);
});

withGit.test("branches of someone else, or of another directory, are left alone", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await cloud.cluster("dev");
  await cloud.cluster("mine");
  await git.commit({ ...GIT_STATE, "other/hyve.yaml": GIT_STATE["hyve.yaml"] });
  await git.git(["push", "-q", "origin", "HEAD:refs/heads/hyve-state/mine"]);
  assert.match((await box.fails(["reconcile"])).stderr, /hyve-state\/mine was not made by Hyve/);
  assert.deepEqual((await cloud.calls()).filter((call) => call.endsWith("mine")), []);

  const { stderr } = await box.fails(["reconcile"], { cwd: "other" });
  assert.match(stderr, /hold the state of \.\/[^]*state\.prefix/);
  await box.write({ "hyve.yaml": { state: { backend: "git", remote: "upstream" } } });
  assert.match((await box.fails(["diff"])).stderr, /no git remote "upstream"/);
});
