import assert from "node:assert/strict";
import { configMap, fakeCloud, needs, type Sandbox, sandbox } from "../support/mod.ts";
import { steps } from "./hooks.ts";

const withScript = needs("script");

function template(box: Sandbox, spec: object): Promise<void> {
  const driver = { source: "./modules/cloud" };
  const document = {
    apiVersion: "v1",
    kind: "Template",
    metadata: { name: "small" },
    spec: { driver, ...spec },
  };
  return box.write({ "templates/small.yaml": document });
}

Deno.test("a cluster is created from a template, listed, shown and deleted", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const resources = [{ name: "web", source: "./web.yaml" }];
  await template(box, {
    region: "r1",
    params: { size: "1", zone: "a" },
    schedule: "0 3 * * *",
    resources,
  });
  await box.write({ "hyve.yaml": "", "web.yaml": configMap("web") });

  const { stdout } = await box.ok([
    "cluster",
    "create",
    "dev",
    "-t",
    "small",
    "-r",
    "r2",
    "--set",
    "size=3",
  ]);
  const { spec } = await box.readYaml("clusters/dev.yaml");
  assert.deepEqual([spec.region, spec.params], ["r2", { size: "3", zone: "a" }]);
  assert.ok(stdout.includes(`expires at ${spec.expiresAt}`));
  assert.match((await box.fails(["cluster", "create", "dev", "-t", "small"])).stderr, /"dev"/);
  await box.ok(["cluster", "create", "later", "-t", "small", "--no-reconcile"]);
  assert.equal(await steps(cloud), "status create status auth");

  const list = (await box.ok(["cluster", "list"])).stdout;
  assert.match(list, /^dev +\.\/modules\/cloud +r2 +ACTIVE +1$/m);
  assert.match(list, /^later +\.\/modules\/cloud +r1 +unknown +1$/m);
  assert.equal(
    (await box.ok(["cluster", "show", "dev", "--json"])).json.driverOutputs.HYVE_CLUSTER_ID,
    "id-dev",
  );
  assert.match(
    (await box.ok(["cluster", "resources", "dev"])).stdout,
    /^web +source +applied .* ConfigMap \S+\/web$/m,
  );
  assert.match(
    (await box.fails(["cluster", "show", "dve"])).stderr,
    /No cluster is named "dve"[^]*dev, later/,
  );

  await box.ok(["cluster", "delete", "dev"]);
  assert.equal(await steps(cloud), "status auth delete status");
  assert.ok(!box.exists("clusters/dev.yaml"));
});

Deno.test("adopt records a live cluster as described, and neither creates nor scales it", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await template(box, { params: { size: "1", zone: "a", disk: "10" }, schedule: "0 3 * * *" });
  await box.write({
    "hyve.yaml": "",
    "modules/cloud/describe.sh":
      "echo HYVE_PARAM_SIZE=5; echo HYVE_PARAM_DISK=50; echo HYVE_CLUSTER_ID=c-9",
  });
  const adopt = ["cluster", "adopt", "old", "-t", "small", "--set", "disk=99"];
  assert.match((await box.fails(adopt)).stderr, /NOT_FOUND, not ACTIVE/);
  assert.ok(!box.exists("clusters") && !box.exists("cluster-state"));

  await cloud.setStatus("old", "ACTIVE");
  await box.ok(adopt);
  const { spec } = await box.readYaml("clusters/old.yaml");
  assert.deepEqual([spec.params, spec.expiresAt], [
    { size: "5", zone: "a", disk: "99" },
    undefined,
  ]);
  assert.equal((await box.state("old")).driverOutputs.HYVE_CLUSTER_ID, "c-9");
  assert.equal(await steps(cloud), "status status status auth");
});

withScript.test("on a terminal, delete asks first", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("dev");
  const answer = (stdin: string) =>
    box.start("script", [
      "-qec",
      `${Deno.env.get("HYVE_BIN")} cluster delete dev --no-reconcile`,
      "/dev/null",
    ], { stdin }).result;
  assert.equal((await answer("n\n")).code, 1);
  assert.equal((await box.readYaml("clusters/dev.yaml")).spec.delete, undefined);
  assert.match((await answer("y\n")).stdout, /Delete cluster "dev"\?/);
  assert.equal((await box.readYaml("clusters/dev.yaml")).spec.delete, true);
});

Deno.test("in cicd mode, only a run with --path changes anything", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await box.write({ "hyve.yaml": { reconcile: { mode: "cicd" } } });
  await template(box, {});
  assert.match((await box.ok(["cluster", "create", "dev", "-t", "small"])).stdout, /cicd/);
  await box.ok(["reconcile"]);
  assert.equal(await steps(cloud), "");
  await box.ok(["reconcile", "--path", "."]);
  assert.equal(await steps(cloud), "status create status auth");
});

Deno.test("delete leaves no mark on a cluster that another still needs", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("hub");
  await cloud.cluster("spoke", { mgmtCluster: "hub" });
  const before = await box.read("clusters/hub.yaml");
  assert.match((await box.fails(["cluster", "delete", "hub"])).stderr, /needed by "spoke"/);
  assert.equal(await box.read("clusters/hub.yaml"), before);
  await box.ok(["cluster", "delete", "hub", "--no-reconcile"]);
  assert.equal((await box.readYaml("clusters/hub.yaml")).spec.delete, true);
});
