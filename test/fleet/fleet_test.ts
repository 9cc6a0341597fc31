import assert from "node:assert/strict";
import { type FakeCloud, fakeCloud, sandbox } from "../support/mod.ts";

async function visited(cloud: FakeCloud): Promise<string[]> {
  return [...new Set((await cloud.calls()).map((call) => call.split(" ")[1]))].sort();
}

/** A script that ends only once `count` clusters are in it together. */
function meeting(cloud: FakeCloud, name: string, count: number): string {
  const room = `${cloud.directory}/${name}`;
  return `mkdir -p ${room}; touch ${room}/$HYVE_CLUSTER_NAME
until [ "$(ls ${room} | wc -l)" -ge ${count} ]; do sleep 0.05; done`;
}

Deno.test("clusters are asked together, and created in turn unless concurrency is explicit", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await box.write({ "hyve.yaml": { timeouts: { query: "60s", operation: "60s" } } });
  const names = ["a", "b", "c"];
  for (const name of names) await cloud.cluster(name);
  await cloud.inject("status", meeting(cloud, "asked", 3));
  await cloud.inject(
    "create",
    `mkdir ${cloud.directory}/busy; sleep 0.2; rmdir ${cloud.directory}/busy`,
  );
  await box.ok(["reconcile"]);

  for (const name of names) await cloud.cluster(name, { delete: true });
  await cloud.inject("delete", meeting(cloud, "deleting", 3));
  assert.match(
    (await box.ok(["reconcile", "--concurrency", "3"])).stdout,
    /^a +deleted.*\nb +deleted.*\nc +deleted/m,
  );
});

Deno.test("clusters are selected by name or label, and a selection that matches nothing fails", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("a", {}, { labels: { env: "prod" } });
  await cloud.cluster("b", {}, { labels: { env: "dev" } });
  await cloud.cluster("c");
  await box.ok(["diff", "a", "c"]);
  assert.deepEqual(await visited(cloud), ["a", "c"]);
  await box.ok(["diff", "-l", "env,env!=prod"]);
  assert.deepEqual(await visited(cloud), ["b"]);
  await box.ok(["diff", "-l", "env", "-l", "env!=prod"]);
  assert.deepEqual(await visited(cloud), ["b"]);
  assert.match((await box.fails(["reconcile", "a", "d"])).stderr, /No cluster is named "d"/);
  assert.match((await box.fails(["reconcile", "-l", "env=prd"])).stderr, /No cluster matches/);
  assert.match((await box.fails(["reconcile", "--concurrency", "0"])).stderr, /above 0/);
  assert.deepEqual(await visited(cloud), []);
});

Deno.test("a failure stops its own cluster, and --max-failures those not yet started", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  for (const name of ["a", "b", "c", "d"]) await cloud.cluster(name);
  await cloud.inject("status", `case $HYVE_CLUSTER_NAME in a | b) exit 1 ;; esac`);
  const { stdout } = await box.fails(["reconcile", "--concurrency", "1", "--max-failures", "2"]);
  assert.match(stdout, /^b +failed.*\nc +skipped.*\nd +skipped/m);
  assert.deepEqual(await visited(cloud), ["a", "b"]);

  await box.write({
    "clusters/b.yaml": (await box.read("clusters/b.yaml")).replace(
      "driver:",
      "delte: true\n  driver:",
    ),
  });
  const second = await box.fails(["reconcile", "--detailed-exitcode"]);
  assert.match(second.stderr, /\[b\] error: clusters\/b\.yaml:\d+:3: .*delte/);
  assert.match(second.stdout, /^c +changed.*\nd +changed/m);
  assert.deepEqual(await visited(cloud), ["a", "c", "d"]);
});

Deno.test("--max-failures drops the creates, scales and deletes that wait for their turn", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const specs = { create: {}, scale: { params: { size: "2" } }, delete: { delete: true } };
  for (const [operation, spec] of Object.entries(specs)) {
    for (const name of ["a", "b", "c"]) await cloud.cluster(name, spec);
    await cloud.calls();
    await cloud.inject("status", meeting(cloud, `before-${operation}`, 3));
    await cloud.inject(operation, "exit 1");
    const { stdout } = await box.fails(["reconcile", "--max-failures", "1"]);
    assert.equal(stdout.match(/^[abc] +skipped/gm)?.length, 2, stdout);
    assert.equal((await cloud.calls()).filter((call) => call.startsWith(operation)).length, 1);
    await cloud.inject(operation, ":");
    await box.ok(["reconcile"]);
  }
});
