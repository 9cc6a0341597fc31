import assert from "node:assert/strict";
import { configMap, eventually, fakeCloud, sandbox, withGit } from "../support/mod.ts";
import { GIT_STATE, team } from "./team.ts";

const creates = (calls: string[]): string[] => calls.filter((call) => call.startsWith("create"));

withGit.test("eight clones start at once, and one create runs", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await cloud.cluster("dev");
  await git.commit(GIT_STATE);
  const [asked, creating] = [git.gate("asked"), git.gate("creating")];
  // Each has read an empty state before any may go on.
  await cloud.inject("status", asked.script);
  await cloud.inject("create", creating.script);
  const clones = await Promise.all(Array.from({ length: 8 }, () => git.clone()));
  const runs = clones.map((clone) => box.spawn(["reconcile", "--json"], clone));
  await eventually(async () => (await box.read(cloud.log)).match(/status/g)?.length === 8);
  await asked.open();

  let ended = 0;
  for (const run of runs) run.result.then(() => ended++);
  await eventually(() => ended === 7);
  await creating.open();
  const results = await Promise.all(runs.map((run) => run.result));
  assert.deepEqual(results.map(({ code }) => code).sort(), [0, 1, 1, 1, 1, 1, 1, 1]);
  const winner = runs[results.findIndex(({ code }) => code === 0)]!;
  for (const { events } of results.filter(({ code }) => code === 1)) {
    const { code, message } = events.find(({ type }) => type === "error");
    assert.equal(code, "locked");
    assert.match(message, new RegExp(`process ${winner.pid}\\b`));
  }
  assert.deepEqual(creates(await cloud.calls()), ["create dev"]);
  assert.equal((await git.read("dev")).driverOutputs.HYVE_CLUSTER_ID, "id-dev");
  assert.equal((await git.read("dev", "branch.json")).lock, undefined);
});

withGit.test("a run that waited for the lock plans again from the new state", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await cloud.cluster("dev");
  await git.commit(GIT_STATE);
  const [asked, creating] = [git.gate("asked"), git.gate("creating")];
  await cloud.inject(
    "status",
    `if [ -n "$EARLY" ] && [ ! -e "$status" ]; then
       ${asked.script}; echo HYVE_CLUSTER_STATUS=NOT_FOUND; exit
     fi`,
  );
  await cloud.inject("create", creating.script);
  const wait = ["reconcile", "--lock-timeout", "5m", "--detailed-exitcode"];

  // One has read the state before the lock is taken, and one starts after.
  const clone = await git.clone();
  const early = box.spawn(wait, { ...clone, env: { ...clone.env, EARLY: "1" } });
  await eventually(asked.reached);
  const holder = box.spawn(["reconcile"]);
  await eventually(creating.reached);
  await asked.open();
  const late = box.spawn(wait, await git.clone());
  await Promise.all([early, late].map((run) => run.waitFor("waiting for it")));
  const { stderr } = await box.fails(["reconcile", "--lock-timeout", "100ms"], await git.clone());
  assert.match(stderr, /holds the lock on cluster "dev"/);

  await creating.open();
  for (const run of [holder, early, late]) assert.equal((await run.result).code, 0, run.output);
  assert.deepEqual(creates(await cloud.calls()), ["create dev"]);
});

withGit.test("a holder that is stopped until its lock expires can write nothing after", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await cloud.cluster("dev", { resources: [{ name: "web", source: "./web.yaml" }] });
  await git.commit({
    "hyve.yaml": { state: { backend: "git", lockTtl: "5s" } },
    "web.yaml": configMap("web", { by: "first" }),
  });
  const creating = git.gate("creating");
  await cloud.inject("create", `echo ACTIVE >"$status"; ${creating.script}; echo HYVE_LATE=yes`);
  const holder = box.spawn(["reconcile", "--json"], await git.clone());
  await eventually(creating.reached);
  const expiry = async () => (await git.read("dev", "branch.json")).lock.expiresAt;
  const first = await expiry();
  await eventually(async () => await expiry() > first);
  holder.kill("SIGSTOP");
  try {
    await creating.open();
    await git.commit({ ...GIT_STATE, "web.yaml": configMap("web", { by: "second" }) });
    await box.ok(["reconcile", "--lock-timeout", "5m", "--accept-create"]);
  } catch (error) {
    await holder.kill("SIGKILL");
    throw error;
  }

  const branches = await git.branches();
  await cloud.calls();
  assert.deepEqual(await box.writesDuring(() => holder.kill("SIGCONT")), []);
  assert.deepEqual([await git.branches(), await cloud.calls()], [branches, []]);
  const { code, events } = await holder.result;
  const error = events.find(({ type }) => type === "error");
  assert.deepEqual([code, error.code], [1, "lock-lost"]);
  const kept = await box.readYaml(error.hint.match(/kept in (\S+)/)[1]);
  assert.equal(kept.driverOutputs.HYVE_LATE, "yes");
  assert.equal((await box.get("configmap", "web")).data.by, "second");
});

withGit.test("a lock that is broken stops its holder's script", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await cloud.cluster("dev", { params: { size: "1" } });
  await git.commit(GIT_STATE);
  await box.ok(["reconcile"]);
  assert.match((await box.ok(["state", "unlock", "dev"])).stdout, /is not locked/);
  assert.match((await box.fails(["state", "unlock", "dve"])).stderr, /no branch hyve-state\/dve/);

  await cloud.cluster("dev", { params: { size: "2" } });
  await git.commit({ "hyve.yaml": { state: { backend: "git", lockTtl: "9s" } } });
  const scaling = git.gate("scaling");
  await cloud.inject("scale", scaling.script);
  const holder = box.spawn(["reconcile"], await git.clone());
  await eventually(scaling.reached);
  const { json } = await box.ok(["state", "unlock", "dev", "--json"]);
  assert.match(json.holder, new RegExp(`^process ${holder.pid}\\b`));

  const branches = await git.branches();
  const { code, stderr } = await holder.result;
  assert.equal(code, 1);
  assert.match(stderr, /lost its lock on cluster "dev"/);
  assert.equal(await git.branches(), branches);

  // Ctrl-C leaves no lock behind.
  await cloud.calls();
  const next = box.spawn(["reconcile"]);
  await eventually(async () => (await box.read(cloud.log)).includes("scale dev"));
  assert.equal((await next.kill("SIGINT")).code, 130);
  assert.equal((await git.read("dev", "branch.json")).lock, undefined);
});
