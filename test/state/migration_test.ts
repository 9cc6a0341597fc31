import assert from "node:assert/strict";
import { join } from "node:path";
import { configMap, fakeCloud, PROJECT, sandbox, withGit } from "../support/mod.ts";
import { GIT_STATE, team } from "./team.ts";

const FILES_STATE = { "hyve.yaml": { state: { backend: "files" } } };
const QUIET = ["reconcile", "--detailed-exitcode"];
const MIGRATE = ["state", "migrate", "--json"];
const FORMATS = join(PROJECT, "fixtures/formats");

withGit.test("a migration in either direction loses nothing", async () => {
  await using box = await sandbox();
  const [cloud, git] = [await fakeCloud(box), await team(box)];
  await cloud.cluster("dev", { resources: [{ name: "web", source: "./web.yaml" }] });
  await box.write({ ...FILES_STATE, "web.yaml": configMap("web") });
  await box.ok(["reconcile"]);
  const go = await box.read(join(FORMATS, "go/cluster-state/dev.state.yaml"));
  await git.commit({ "cluster-state/orphan.state.yaml": go });
  const original = await box.snapshot("cluster-state");
  const refuses = async (why: RegExp, clone = {}) =>
    assert.match((await box.fails(["reconcile"], clone)).stderr, why);

  await box.write(GIT_STATE);
  await refuses(/cluster-state\/dev.state.yaml holds a state[^]*hyve state migrate/);
  await git.beforePush("! grep -q orphan");
  await box.fails(MIGRATE);
  await refuses(/orphan.state.yaml holds a state/);
  await git.beforePush("");
  assert.deepEqual((await box.ok(MIGRATE)).json, { backend: "git", moved: ["orphan"] });
  // This checkout has not pulled the migration, but has fetched its branches.
  await refuses(/the branch hyve-state\/dev holds a state/, await git.clone({ deep: true }));
  await git.commit();
  const inGit = await git.clone();
  await box.ok(QUIET, inGit);
  // Releases that know only version 1 refuse such a file.
  assert.deepEqual(await box.state("dev"), { version: 2, movedTo: "git" });

  await box.write({ "hyve.yaml": { state: { backend: "git", prefix: "typo" } } });
  await refuses(/origin has no branch typo\/\*/);
  await box.write(FILES_STATE);
  await refuses(/has been moved to git[^]*hyve state migrate/);
  assert.deepEqual((await box.ok(MIGRATE)).json.moved, ["dev", "orphan"]);
  const { ".backend": _, ...restored } = await box.snapshot("cluster-state");
  assert.deepEqual(restored, original);
  await box.ok(QUIET);
  await refuses(/has been moved to cluster-state/, inGit);

  // What happened in the files since is what goes back to git.
  await box.remove("cluster-state/orphan.state.yaml");
  await box.write({ "web.yaml": configMap("web", { v: "2" }) });
  await box.ok(["reconcile"]);
  const latest = await box.state("dev");
  await box.write(GIT_STATE);
  await box.ok(MIGRATE);
  assert.deepEqual(await git.read("dev"), latest);
  await assert.rejects(git.read("orphan"), /does not exist/);
});

withGit.test("stored branches open, are found without a migration, and are never overwritten", async () => {
  await using box = await sandbox();
  const git = await team(box);
  await box.cluster("dev");
  await git.commit();
  const script = `export GIT_INDEX_FILE="$1/index" && git --work-tree="$2" add -A &&
    git push -q "file://$1" "$(git commit-tree -m state "$(git write-tree)"):refs/heads/hyve-state/dev"`;
  await box.run("sh", ["-c", script, "sh", git.remote, join(FORMATS, "git-v1/branch")]);
  assert.match((await box.fails(["reconcile"])).stderr, /the branch hyve-state\/dev holds a state/);

  await box.write({ ...GIT_STATE, "cluster-state/dev.state.yaml": "lastStatus: FAILED\n" });
  const branches = await git.branches();
  assert.match((await box.fails(MIGRATE)).stderr, /one state in .* and another on/);
  assert.equal(await git.branches(), branches);

  await box.run("cp", ["-R", join(FORMATS, "git-v1/cluster-state"), "."]);
  const { json } = await box.ok(["cluster", "show", "dev", "--json"]);
  assert.equal(json.driverOutputs.HYVE_CLUSTER_ID, "c-1");
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /does not contain commit 5d1f0c3a9b/);
  assert.match((await box.ok(["state", "unlock", "dev"])).stdout, /process 4242 of runner/);
});
