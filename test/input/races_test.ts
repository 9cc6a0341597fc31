import assert from "node:assert/strict";
import { join } from "node:path";
import { configMap, eventually, fakeCloud, sandbox } from "../support/mod.ts";

Deno.test("one run holds a cluster, whatever its home, and no longer than it lives", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("dev");
  await cloud.inject("create", `echo ACTIVE >"$status"; echo creating >&2; exec sleep 600`);
  const first = box.spawn(["reconcile"]);
  await first.waitFor("creating");

  const files = await box.snapshot();
  const holder = new RegExp(`holds the lock .*process ${first.pid}\\b`);
  assert.match((await box.fails(["reconcile"])).stderr, holder);
  const elsewhere = await box.fails(["reconcile", "--home", join(box.root, "other")]);
  assert.match(elsewhere.stderr, holder);
  assert.deepEqual(await box.snapshot(), files);

  await first.kill("SIGKILL");
  await box.ok(["reconcile"]);
  assert.deepEqual(Object.keys(await box.snapshot()).filter((path) => /lock/.test(path)), []);
  assert.deepEqual((await cloud.calls()).filter((call) => call === "create dev"), ["create dev"]);
});

Deno.test("an edit made during a run survives the removal of an entry", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const definition = (...entries: string[]): string =>
    "metadata: {name: dev}\nspec:\n  driver: {source: ./modules/cloud}\n  resources:\n" +
    entries.map((entry) => `  - ${entry}\n`).join("");
  const [gone, kept, added] = ["{name: a, delete: true}", "{name: b}", "{name: c} # new"];
  await box.write({
    "clusters/dev.yaml": definition(gone, kept, "{name: d, delete: true}"),
    "resources/b.yaml": { spec: { manifest: configMap("b") } },
  });
  const go = join(box.root, "go");
  await cloud.inject("status", `touch ${go}.waiting; until [ -e ${go} ]; do sleep 0.05; done`);

  const run = box.spawn(["reconcile"]);
  await eventually(() => box.exists(`${go}.waiting`));
  await box.write({ "clusters/dev.yaml": definition(added, gone, kept, "{name: d}"), [go]: "" });

  assert.equal((await run.result).code, 0, run.output);
  assert.equal(await box.read("clusters/dev.yaml"), definition(added, kept, "{name: d}"));
});

Deno.test("nothing is created when the state cannot be saved", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("dev");
  // Permissions do not stop root, so the directory goes away between the load and the save.
  await box.write({ "cluster-state/dev.state.yaml": "driverOutputs: {HYVE_ID: old}\n" });
  await cloud.inject("status", "mv cluster-state away; touch cluster-state");

  const { stderr } = await box.fails(["reconcile"]);

  assert.match(stderr, /Cannot write .*dev\.state\.yaml/);
  assert.deepEqual(await cloud.calls(), ["status dev"]);
});
