import assert from "node:assert/strict";
import { configMap, fakeCloud, sandbox } from "../support/mod.ts";
import { loggingHooks, steps } from "./hooks.ts";

const WEB = [{ name: "web", source: "./web.yaml" }];

Deno.test("a cluster's life runs its operations and hooks in order, and dry runs change nothing", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const workflows = await loggingHooks(box, cloud, {
    beforeCreate: `echo HYVE_VPC_ID=v1; test ! -s "$KUBECONFIG"`,
    onCreate: "! kubectl get configmap web",
    afterCreate: "kubectl get configmap web",
  });
  await box.write({ "web.yaml": configMap("web", { colour: "red" }) });
  const define = (spec = {}) =>
    cloud.cluster("dev", { region: "r1", workflows, resources: WEB, ...spec });
  const preview = async () => {
    const files = await box.snapshot();
    let result;
    const writes = await box.writesDuring(async () => {
      result = await box.hyve(["reconcile", "--dry-run", "--detailed-exitcode"]);
    });
    assert.deepEqual([writes, await box.snapshot(), result.code], [[], files, 2], result.output);
    assert.match(await steps(cloud), /^status( auth)?$/);
    return [...result.stdout.matchAll(/DRY RUN: would (?:run )?(\w+)/g)].map(([, step]) => step)
      .join(" ");
  };

  await define();
  assert.equal(await preview(), "beforeCreate create onCreate afterCreate");
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status beforeCreate create status auth onCreate afterCreate");
  assert.equal((await cloud.env("create", "dev")).HYVE_VPC_ID, "v1");
  assert.deepEqual((await box.state("dev")).driverOutputs, {
    HYVE_VPC_ID: "v1",
    HYVE_CLUSTER_ID: "id-dev",
    HYVE_LAST_PARAMS_HASH: "",
  });

  const files = await box.snapshot();
  assert.deepEqual(await box.writesDuring(() => box.ok(["reconcile", "--detailed-exitcode"])), []);
  assert.deepEqual(await box.snapshot(), files);
  assert.equal(await steps(cloud), "status auth");

  await define({ params: { agent_count: "1" } });
  assert.equal(await preview(), "preReconcile scale");
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status auth preReconcile scale");
  assert.equal(
    (await box.state("dev")).driverOutputs.HYVE_LAST_PARAMS_HASH,
    "0239595d44c09deb73e830e0a4802fca81eccc5a69dc620fb3a8b1c170c88831",
  );

  await define({ delete: true });
  assert.equal(await preview(), "onDelete delete afterDelete remove");
  const { stdout } = await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status auth onDelete delete status afterDelete");
  assert.equal((await cloud.env("delete", "dev")).HYVE_CLUSTER_ID, "id-dev");
  assert.ok(!box.exists("clusters/dev.yaml") && !box.exists("cluster-state/dev.state.yaml"));
  assert.match(await box.read(stdout.match(/old state: (.*)/)![1]), /id-dev/);
});

Deno.test("with a provider that returns at once, what is owed runs once, when its time comes", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const spec = { workflows: await loggingHooks(box, cloud), resources: WEB };
  await cloud.inject("create", `echo CREATING >"$status"; exit 0`);
  await cloud.inject("delete", `echo DELETING >"$status"; exit 0`);
  await cloud.cluster("dev", spec);

  assert.match((await box.ok(["reconcile"])).stdout, /\[dev\] Waiting: status is CREATING/);
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status beforeCreate create status status");

  await cloud.setStatus("dev", "ACTIVE");
  assert.match((await box.fails(["reconcile"])).stderr, /resource "web".*web\.yaml/);
  assert.equal(await steps(cloud), "status auth onCreate");
  await box.write({ "web.yaml": configMap("web") });
  await box.ok(["reconcile"]);
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status auth afterCreate status auth");

  await cloud.cluster("dev", { ...spec, delete: true });
  await box.ok(["reconcile"]);
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status auth onDelete delete status status");
  assert.ok(box.exists("clusters/dev.yaml") && box.exists("cluster-state/dev.state.yaml"));
  await cloud.setStatus("dev", "NOT_FOUND");
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status afterDelete");
  assert.ok(!box.exists("clusters/dev.yaml") && !box.exists("cluster-state/dev.state.yaml"));
});

Deno.test("a failed hook stops what it guards, until it is skipped on purpose", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const workflows = await loggingHooks(box, cloud, { beforeCreate: "exit 3", onDelete: "exit 4" });
  await cloud.cluster("dev", { workflows: { ...workflows, afterCreate: [{ name: "absent" }] } });
  assert.match((await box.fails(["reconcile"])).stderr, /afterCreate hook.*absent/);
  assert.equal(await steps(cloud), "status");

  await cloud.cluster("dev", { workflows });
  assert.match((await box.fails(["reconcile"])).stderr, /beforeCreate hook.*exit status 3/);
  assert.equal(await steps(cloud), "status beforeCreate");
  await box.ok(["reconcile", "--skip-hooks"]);
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status create status auth status auth");

  await cloud.cluster("dev", { workflows, delete: true });
  await box.fails(["reconcile"]);
  assert.equal(await steps(cloud), "status auth onDelete");
  await box.ok(["reconcile", "--skip-hooks"]);
  assert.equal(await steps(cloud), "status auth delete status");
});

Deno.test("a status that cannot be trusted keeps every file", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.inject("create", "echo HYVE_CLUSTER_STATUS=ACTIVE");
  await cloud.cluster("dev", { region: "r1" });
  await box.ok(["reconcile"]);
  const cases: [string, object, RegExp][] = [
    [
      "echo HYVE_CLUSTER_STATUS=NOT_FOUND; exit 1",
      { delete: true },
      /status failed with exit status 1/,
    ],
    ["echo HYVE_CLUSTER_STATUS=active; exit 0", { delete: true }, /Unrecognized status "active"/],
    ["exit 0", {}, /gave no status/],
    [
      "echo HYVE_CLUSTER_STATUS=NOT_FOUND; exit 0",
      { region: "r2" },
      /region from "r1" to "r2"[^]*Undo/,
    ],
    [
      "echo HYVE_CLUSTER_STATUS=NOT_FOUND; exit 0",
      { region: "r2", delete: true },
      /may still exist/,
    ],
  ];
  for (const [script, spec, error] of cases) {
    await cloud.inject("status", script);
    await cloud.cluster("dev", { region: "r1", ...spec });
    await cloud.calls();
    const files = await box.snapshot();
    assert.match((await box.fails(["reconcile"])).stderr, error);
    assert.deepEqual([await steps(cloud), await box.snapshot()], ["status", files]);
  }
});

Deno.test("a false NOT_FOUND loses neither outputs nor inventory", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await box.write({ "web.yaml": configMap("web") });
  await cloud.cluster("dev", { resources: WEB });
  await box.ok(["reconcile"]);
  const { appliedResources } = await box.state("dev");

  await cloud.setStatus("dev", "NOT_FOUND");
  await cloud.inject("create", "echo HYVE_CLUSTER_ID=other; echo 'token expired' >&2; exit 7");
  const { stdout, stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /create failed with exit status 7[^]*token expired/);
  assert.match(await box.read(stdout.match(/old state: (.*)/)![1]), /id-dev/);
  assert.deepEqual((await box.state("dev")).appliedResources, appliedResources);

  await cloud.setStatus("dev", "ACTIVE");
  for (const flags of [[], []]) {
    assert.match((await box.ok(["reconcile", ...flags])).stderr, /--accept-create/);
  }
  await box.ok(["reconcile", "--accept-create"]);
  assert.equal((await box.ok(["reconcile"])).stderr, "");
});

Deno.test("FAILED is created again, once a cycle, and deleted even without access", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.inject("create", `echo FAILED >"$status"; exit 0`);
  await cloud.inject("auth", "exit 1");
  await cloud.cluster("dev");
  await box.fails(["reconcile"]);
  await box.fails(["reconcile"]);
  assert.equal(await steps(cloud), "status create status status create status");

  await cloud.cluster("dev", { delete: true });
  await cloud.setStatus("dev", "ACTIVE");
  await box.fails(["reconcile"]);
  assert.equal(await steps(cloud), "status auth");
  await cloud.setStatus("dev", "FAILED");
  assert.match((await box.ok(["reconcile"])).stderr, /warning: .*auth failed/);
  assert.equal(await steps(cloud), "status auth delete status");
});

Deno.test("changed params are not recorded while the module cannot scale", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await box.remove("modules/cloud/scale.sh");
  await cloud.setStatus("dev", "ACTIVE");
  await cloud.cluster("dev", { params: { size: "1" } });
  assert.equal((await box.ok(["reconcile"])).stderr, "");
  const { driverOutputs } = await box.state("dev");

  await cloud.cluster("dev", { params: { size: "2" } });
  for (const _ of [1, 2]) assert.match((await box.ok(["reconcile"])).stderr, /no scale operation/);
  assert.deepEqual((await box.state("dev")).driverOutputs, driverOutputs);
});

Deno.test("pause wins over expiry and deletion", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const expiresAt = "2020-01-01T00:00:00Z";
  await cloud.setStatus("dev", "ACTIVE");
  await cloud.cluster("dev", { pause: true, delete: true, expiresAt });
  assert.match((await box.ok(["reconcile"])).stdout, /Skipped: paused/);
  await cloud.cluster("dev", { expiresAt: "2999-01-01T00:00:00Z" });
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status auth");
  await cloud.cluster("dev", { expiresAt });
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status auth delete status");
});

Deno.test("a cluster that Hyve only reaches is never created or destroyed", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const metadata = { name: "cloud", type: "authOnly" };
  await box.write({ "modules/cloud/module.yaml": { apiVersion: "v1", kind: "Module", metadata } });
  const workflows = await loggingHooks(box, cloud);
  await cloud.cluster("dev", { workflows });
  await box.write({
    "clusters/host.yaml": {
      apiVersion: "v1",
      kind: "Cluster",
      metadata: { name: "host" },
      spec: { access: { method: "primary" } },
    },
  });
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /\[dev\] error: Status is NOT_FOUND/);
  assert.match(stderr, /\[host\] warning: .*cluster mode/);

  await box.remove("modules/cloud/status.sh");
  await box.ok(["reconcile"]);
  await cloud.inject("auth", "exit 1");
  await cloud.cluster("dev", { workflows, delete: true });
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status auth auth onDelete afterDelete");
  assert.ok(!box.exists("clusters/dev.yaml") && !box.exists("cluster-state/dev.state.yaml"));
});

Deno.test("the older dialect's inline state carries on with no create, scale or hook", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await loggingHooks(box, cloud);
  await cloud.setStatus("old", "ACTIVE");
  const hash = "sha256:0239595d44c09deb73e830e0a4802fca81eccc5a69dc620fb3a8b1c170c88831";
  const spec = {
    driver: cloud.driver,
    params: { agent_count: "1" },
    workflows: { onCreate: ["oncreate"], onDestroy: ["ondelete"] },
    driverOutputs: { HYVE_CLUSTER_ID: "c-1", HYVE_LAST_PARAMS_HASH: hash },
  };
  const cluster = { apiVersion: "v1", kind: "Cluster", metadata: { name: "old", region: "lon1" } };
  await box.write({ "clusters/old.yaml": { ...cluster, spec } });
  await box.ok(["reconcile", "--detailed-exitcode"]);
  assert.equal(await steps(cloud), "status auth");

  await box.write({ "clusters/old.yaml": { ...cluster, spec: { ...spec, delete: true } } });
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "status auth onDelete delete status");
  const { HYVE_CLUSTER_ID, HYVE_CLUSTER_REGION } = await cloud.env("delete", "old");
  assert.deepEqual([HYVE_CLUSTER_ID, HYVE_CLUSTER_REGION], ["c-1", "lon1"]);
});
