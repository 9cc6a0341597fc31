import assert from "node:assert/strict";
import { configMap, type FakeCloud, fakeCloud, sandbox, startPlane } from "../support/mod.ts";

async function changes(cloud: FakeCloud): Promise<string[]> {
  return (await cloud.calls()).filter((call) => /^(create|delete) /.test(call));
}

Deno.test("one run creates clusters in the order of their needs, and deletes them in reverse", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await box.write({ "hyve.yaml": { reconcile: { concurrency: 8 } } });
  const specs = { a: { dependsOn: ["b"] }, b: { mgmtCluster: "c" }, c: {} };
  const define = async (deleted: string) => {
    for (const [name, spec] of Object.entries(specs)) {
      await cloud.cluster(name, { ...spec, delete: deleted.includes(name) });
    }
  };

  await define("");
  const { stdout } = await box.ok(["reconcile", "--dry-run"]);
  assert.deepEqual(stdout.match(/\w(?=\] DRY RUN: would run create)/g), ["c", "b", "a"]);
  await box.ok(["reconcile"]);
  assert.deepEqual(await changes(cloud), ["create c", "create b", "create a"]);

  await define("c");
  assert.match((await box.fails(["reconcile", "c"])).stderr, /\[c\] error: .*needed by "b"/);
  await define("abc");
  assert.match((await box.ok(["reconcile", "c"])).stdout, /Waiting: "b" must be deleted first/);
  await cloud.inject("delete", `test "$HYVE_CLUSTER_NAME" != a`);
  await box.fails(["reconcile"]);
  assert.deepEqual(await changes(cloud), ["delete a"]);
  await cloud.inject("delete", "");
  await box.ok(["reconcile"]);
  assert.deepEqual(await changes(cloud), ["delete a", "delete b", "delete c"]);
});

Deno.test("a cluster waits until what it depends on is ACTIVE, selected or not", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("app", { dependsOn: ["base"] });
  await cloud.cluster("base", { pause: true });
  assert.match(
    (await box.ok(["reconcile"])).stdout,
    /\[app\] Waiting: it needs "base", whose status is NOT_FOUND/,
  );
  await cloud.setStatus("base", "ACTIVE");
  await box.ok(["reconcile", "app"]);
  assert.deepEqual(await changes(cloud), ["create app"]);
});

Deno.test("a cycle or an unknown name fails before any operation, and stops no other cluster", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("a", { dependsOn: ["b"] });
  await cloud.cluster("b", { mgmtCluster: "a" });
  await cloud.cluster("lost", { mgmtCluster: "nowhere" });
  await cloud.cluster("fine");
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /\[a\] error: .*a → b → a/);
  assert.match(stderr, /\[lost\] error: .*mgmtCluster.*"nowhere"/);
  assert.deepEqual((await cloud.calls()).filter((call) => !call.endsWith(" fine")), []);
  assert.equal((await box.state("fine")).lastStatus, "ACTIVE");
});

Deno.test("operations reach the management cluster, and resources their own", async () => {
  await using plane = await startPlane();
  await using mgmt = await sandbox({ plane });
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const { kubeconfig } = await mgmt.credentials();
  const requirements = { mgmtCluster: "absent" };
  await box.write({
    "modules/cloud/module.yaml": {
      apiVersion: "v1",
      kind: "Module",
      metadata: { name: "cloud" },
      spec: { requirements },
    },
    "modules/hub/module.yaml": {
      apiVersion: "v1",
      kind: "Module",
      metadata: { name: "hub", type: "authOnly" },
    },
    "modules/hub/auth.sh": `echo "auth hub" >>${cloud.log}; cat ${kubeconfig} >"$KUBECONFIG"`,
    "templates/child.yaml": {
      apiVersion: "v1",
      kind: "Template",
      metadata: { name: "child" },
      spec: {
        driver: cloud.driver,
        mgmtCluster: "hub",
        resources: [{ name: "web", source: "./web.yaml" }],
      },
    },
    "web.yaml": configMap("web"),
  });
  await box.cluster("hub", { driver: { source: "./modules/hub" }, pause: true });
  await cloud.inject(
    "create",
    `kubectl --kubeconfig "$HYVE_MGMT_KUBECONFIG" create configmap "$HYVE_CLUSTER_NAME"`,
  );

  await box.ok(["cluster", "create", "child", "-t", "child"]);
  assert.deepEqual(await cloud.calls(), [
    "auth hub",
    "status child",
    "create child",
    "status child",
    "auth child",
  ]);
  assert.ok(await mgmt.get("configmap", "child"));
  assert.ok(await box.get("configmap", "web"));
  assert.equal(await mgmt.get("configmap", "web"), null);
});
