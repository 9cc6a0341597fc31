import assert from "node:assert/strict";
import { join } from "node:path";
import { configMap, eventually, type Json, PROJECT, sandbox, withGit } from "../support/mod.ts";
import { HOME, hubsOfThisFile, pathTo } from "./hub.ts";
import { driver, FILE_CLOUD, fileCloud } from "./podless.ts";

const openHub = hubsOfThisFile();

function workflow(name: string, step: object): object {
  return {
    kind: "Workflow",
    metadata: { name },
    spec: { jobs: [{ name: "main", steps: [step] }] },
  };
}

withGit.test("an imported repository carries on where it was, and nothing is made twice", async () => {
  await using hub = await openHub();
  const { box, plane } = hub;
  const cloud = await fileCloud(hub);
  const metadata = { name: "empty", type: "authOnly" };
  const source = await hub.publish("module", {
    "module.yaml": { apiVersion: "v1", kind: "Module", metadata },
  });
  await box.write({
    "hyve.yaml": { plugins: [FILE_CLOUD] },
    ".env": `PASSWORD='a b#c'\n`,
    "manifests/Web_App.yaml": configMap("web", { colour: "${COLOUR}" }),
    "resources/flags.yaml": { kind: "Resource", spec: { manifest: configMap("flags") } },
    "resources/unused.yaml": { kind: "Resource", spec: { manifest: configMap("unused") } },
    "workflows/Tidy_Up.yaml": workflow("tidy", {
      action: "kubectl-delete",
      with: { file: "old.yaml" },
    }),
    "old.yaml": configMap("old"),
    "templates/small.yaml": { kind: "Template", metadata: { name: "small" }, spec: { driver } },
    "clusters/dev.yaml": `apiVersion: v1
kind: Cluster
metadata: {name: dev, region: LON1}
spec:
  driver: {source: "plugin:files"}
  params: {version: 1.10}
  workflows: {onDestroy: [Tidy_Up]}
  resources:
    - {name: web, source: ./manifests/Web_App.yaml, values: {COLOUR: red}}
    - {name: flags}
    - {name: login, secret: {keys: [PASSWORD]}}
`,
  });
  await box.cluster("remote", { driver: { source }, dependsOn: ["dev"] });
  await box.cluster("resting", { driver, pause: true });
  await box.ok(["module", "add", source]);
  await box.ok(["reconcile"]);
  const files = await box.snapshot();
  await hub.start();

  const command = [
    "controller",
    "import",
    "--kubeconfig",
    plane.kubeconfig,
    "--with-env",
    "--json",
  ];
  const outcomes = async (...flags: string[]): Promise<string[]> =>
    (await box.ok([...command, ...flags])).json.objects
      .map(({ kind, name, outcome }: Json) => `${kind} ${name} ${outcome}`);
  const objects = [
    "Secret hyve-cli-secrets",
    "Workflow tidy-up",
    "Resource flags",
    "Resource unused",
    "Resource manifests-web-app",
    "Template small",
    "ClusterDefinition dev",
    "ClusterDefinition remote",
    "ClusterDefinition resting",
  ];
  assert.deepEqual(await outcomes("--dry-run"), objects.map((object) => `${object} planned`));
  const writes = await box.writesDuring(async () => {
    assert.deepEqual(await outcomes(), objects.map((object) => `${object} created`));
    await Promise.all([hub.ready("dev"), hub.ready("remote"), hub.until("resting", "Paused")]);
  });
  assert.deepEqual(writes, []);
  assert.deepEqual((await cloud.calls()).filter((call) => !call.startsWith("status")), [
    "create dev",
  ]);
  assert.deepEqual(await box.snapshot(), files);

  const { spec, status } = await hub.get("dev");
  assert.deepEqual([spec.region, spec.params, spec.pause], [
    "LON1",
    { version: "1.10" },
    undefined,
  ]);
  assert.deepEqual(spec.workflows, { onDelete: [{ name: "tidy-up" }] });
  assert.deepEqual(status.appliedResources, (await box.state("dev")).appliedResources);
  const tidy = await plane.api("GET", pathTo("Workflow", "tidy-up"));
  assert.match(tidy.spec.jobs[0].steps[0].script, /^kubectl delete[^]*name: old/);
  const { sha256 } = (await box.readYaml("hyve.lock")).modules[`${source}@latest`];
  assert.equal((await hub.get("remote")).status.locked[`${source}@latest`].sha256, sha256);
  assert.deepEqual(await outcomes(), objects.map((object) => `${object} exists`));

  await box.write({ "manifests/Web_App.yaml": configMap("another") });
  assert.match(
    (await box.fails(command)).stderr,
    /A different Resource "manifests-web-app" exists/,
  );
});

Deno.test("a cluster whose state could not be stored stays paused, until import is run again", async () => {
  await using hub = await openHub();
  const { box, plane } = hub;
  const cloud = await fileCloud(hub);
  const org = await hub.namespace();
  await box.write({ "hyve.yaml": { plugins: [FILE_CLOUD] } });
  await box.cluster("dev", { driver });
  await box.ok(["reconcile"]);
  await hub.start();
  // A tenant's role covers the object, but not its status.
  await box.kubectl(["create", "serviceaccount", "editor", "-n", org]);
  const subject = `--serviceaccount=${org}:editor`;
  await box.kubectl([
    "create",
    "rolebinding",
    "editor",
    "-n",
    org,
    "--clusterrole=hyve-tenant",
    subject,
  ]);
  const command = ["controller", "import", "-n", org, "--kubeconfig"];
  const { stderr } = await box.fails([...command, await hub.kubeconfigOf(`${org}/editor`)]);
  assert.match(stderr, /Cannot store the state of "dev", which stays paused/);
  await hub.until(`${org}/dev`, "Paused");

  await box.ok([...command, plane.kubeconfig]);
  assert.equal((await hub.ready(`${org}/dev`)).status.driverOutputs.HYVE_CLUSTER_ID, "id-dev");
  assert.equal(await cloud.count("create dev"), 1);
});

Deno.test("what only this machine has is refused by name, all at once", async () => {
  await using box = await sandbox();
  await box.cluster("Upper", { driver: { source: "git.test/org/module" } });
  await box.cluster("existing", { driver: { source: "plugin:kubeconfig" } });
  await box.cluster("dev", {
    driver: { source: "./modules/cloud" },
    resources: [
      { name: "app", helm: { chart: "./charts/app", valuesFiles: ["./values.yaml"] } },
      { name: "base", kustomize: { path: "./base" } },
    ],
  });
  const { stderr } = await box.fails(["controller", "import"]);
  for (
    const named of [
      '"Upper"',
      "plugin:kubeconfig",
      "./modules/cloud",
      "./charts/app",
      "./values.yaml",
      "./base",
    ]
  ) {
    assert(stderr.includes(named), `${named} is not in:\n${stderr}`);
  }
});

Deno.test("custom resources and a status that the first release wrote still work", async () => {
  await using hub = await openHub();
  const { box } = hub;
  const cloud = await fileCloud(hub);
  await box.api("DELETE", pathTo("HyveConfig", "hyve-config"));
  await cloud.set("default-dev.status", "ACTIVE");
  const fixture = join(PROJECT, "fixtures/cluster-mode/v1alpha1.yaml");
  await box.kubectl(["apply", "-n", HOME, "-f", fixture]);
  const status = ["--server-side", "--subresource=status", "-l", "hyve.io/environment"];
  await box.kubectl(["apply", "-n", HOME, "-f", fixture, ...status]);
  const before = (await hub.get("default-dev")).status;
  assert.equal(before.driverOutputs.HYVE_CLUSTER_ID, "id-default-dev");
  await box.write({ "plugins/cloud.ts": `export { default } from ${JSON.stringify(FILE_CLOUD)};` });
  const controller = await hub.start();

  // The fixture says Ready already, so the object that it tracks is what shows a cycle.
  await eventually(() => box.get("configmap", "flags", "default"));
  await controller.waitFor("1 resource(s) applied");
  const { status: after } = await hub.ready("default-dev");
  assert.deepEqual(after.driverOutputs, before.driverOutputs);
  assert.deepEqual((await cloud.calls()).filter((call) => !call.startsWith("status")), []);
  assert.doesNotMatch(hub.log, /warning|error/);
});
