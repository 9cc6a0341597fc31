// Charts and clusters that are less plain than one ConfigMap in an existing namespace.
import assert from "node:assert/strict";
import { freePort, sandbox, unique, widgetCrd, withGit } from "../support/mod.ts";
import {
  assertSettled,
  core,
  declare,
  helmTest,
  plannedChanges,
  revisions,
  SETTINGS,
  settings,
  writeChart,
} from "./charts.ts";

helmTest("a chart with only crds/ gets its namespace, and leaves a live CRD alone", async (box) => {
  const [group, namespace] = [`${unique()}.example.com`, unique()];
  const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  const { spec } = await box.api("POST", crds, widgetCrd(group, ["size", "newer"]));
  await writeChart(box, "chart", { "crds/widget.yaml": widgetCrd(group) });
  await declare(box, { namespace });
  assert.match((await box.ok(["reconcile"])).stderr, /upgradeCRDs/);
  assert.deepEqual(await revisions(box, "app", namespace), ["deployed"]);
  assert.deepEqual((await box.api("GET", `${crds}/widgets.${group}`)).spec, spec);
  await assertSettled(box);
});

helmTest("a release follows the entry that brings its CRD, in a dry run too", async (box) => {
  const group = `${unique()}.example.com`;
  const template = `{{ if .Capabilities.APIVersions.Has "apps/v1/Deployment" }}
apiVersion: ${group}/v1
kind: Widget
metadata: {name: app}
spec: {size: "{{ .Capabilities.KubeVersion.Minor }}"}
{{ end }}`;
  await writeChart(box, "crds", { "crds/widget.yaml": widgetCrd(group) });
  await writeChart(box, "app", { "templates/widget.yaml": template });
  const resources = ["crds", "app"].map((name) => ({ name, helm: { chart: `./${name}` } }));
  await box.cluster("dev", { resources });
  const { minor } = await box.api("GET", "/version");
  assert.match(
    (await box.ok(["diff", "--full"])).stdout,
    new RegExp(`Widget \\S*app.*size: "${minor}"`, "s"),
  );
  await box.ok(["reconcile"]);
  await assertSettled(box);
});

helmTest("blanks and labels that Helm overrides are no drift", async (box) => {
  const template = `apiVersion: v1
kind: Service
metadata:
  name: app
  labels: {app.kubernetes.io/managed-by: Tiller}
  annotations:
spec:
  type: NodePort
  clusterIP:
  ports: [{name: http, port: 80, nodePort: null, targetPort: {{ .Values.port }} }]
`;
  await writeChart(box, "chart", { "templates/service.yaml": template });
  await declare(box, { values: { port: "8080" } });
  await box.ok(["reconcile"]);
  await assertSettled(box);

  // An edit that Helm cannot undo must not block the next upgrade either.
  const service = core(box, "services", "app");
  await box.api("PATCH", service, { spec: { ports: [{ name: "http", port: 81 }] } });
  await declare(box, { values: { port: "9090" } });
  await box.ok(["reconcile"]);
  const [{ port, targetPort }, ...others] = (await box.api("GET", service)).spec.ports;
  assert.deepEqual([port, targetPort, others], [80, 9090, []]);

  await box.write({ "chart/templates/service.yaml": template.replace("port: 80", "port: 82") });
  const [{ fields }] = await plannedChanges(box);
  assert.deepEqual(fields, [{ path: "spec.ports[name=http].port", before: 80, after: 82 }]);
  assert.doesNotMatch((await box.ok(["reconcile"])).stderr, /warning/);
});

helmTest("globals, nulls and imports between subcharts settle", async (box) => {
  const dependency = { name: "sub", version: "1.0.0", repository: "file://../sub" };
  const dependencies = [
    { ...dependency, alias: "one", "import-values": [{ child: "shared", parent: "imported" }] },
    { ...dependency, alias: "two", condition: "two.enabled" },
  ];
  await writeChart(box, "chart", { "values.yaml": { one: { size: 1 } } }, { dependencies });
  await writeChart(box, "sub", {
    "values.yaml": { colour: "blue", shared: { a: 1 }, limits: { cpu: 1 } },
    "templates/a.yaml": SETTINGS.replace(".Release.Name", ".Chart.Name"),
  });
  const one = { colour: null, size: null, limits: { cpu: null }, empty: {}, ratio: 0.5 };
  await declare(box, { values: { global: { a: { b: 1 } }, one, "two.enabled": "false", x: null } });
  await box.ok(["reconcile"]);
  await assertSettled(box);
  await assert.rejects(settings(box, "two"), /404/);
});

helmTest("an install waits for a webhook that is not yet answering", async (box) => {
  const webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
  await box.api("POST", webhooks, {
    metadata: { name: box.namespace },
    webhooks: [{
      name: "slow.example.com",
      clientConfig: { url: `https://127.0.0.1:${freePort()}` },
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": box.namespace } },
      objectSelector: { matchLabels: { "app.kubernetes.io/managed-by": "Helm" } },
      rules: [{ operations: ["*"], apiGroups: [""], apiVersions: ["v1"], resources: ["*"] }],
      sideEffects: "None",
      admissionReviewVersions: ["v1"],
    }],
  });
  await writeChart(box, "chart");
  await declare(box);
  const run = box.spawn(["reconcile"]);
  await run.waitFor(/waiting for.*slow\.example\.com/s)
    .finally(() => box.api("DELETE", `${webhooks}/${box.namespace}`));
  assert.equal((await run.result).code, 0, run.output);
  assert.equal((await settings(box)).colour, "grey");
});

Deno.test("releases in the Go program's state are taken over, or uninstalled", async () => {
  await using box = await sandbox({ helm: 3 });
  await writeChart(box, "chart");
  for (const name of ["app", "old"]) await box.helm(["install", name, "./chart"]);
  const held = (name: string): object => ({
    sourceSHA256: "0".repeat(64),
    helm: true,
    objects: [{ apiVersion: "v1", kind: "ConfigMap", namespace: box.namespace, name }],
  });
  await box.write({
    "hyve.yaml": { reconcile: { strictResourceDelete: true } },
    "cluster-state/dev.state.yaml": { appliedResources: { app: held("app"), old: held("old") } },
  });
  await declare(box);
  await box.ok(["reconcile"]);
  assert.deepEqual(await revisions(box), ["superseded", "deployed"]);
  assert.deepEqual(await revisions(box, "old"), []);
  await assertSettled(box);
});

withGit.test("a chart and its values come from a git source", async () => {
  await using box = await sandbox();
  const cwd = "../forge/acme/charts.git";
  await writeChart(box, `${cwd}/web`, {
    "templates/settings.yaml": SETTINGS,
    "prod.yaml": { colour: "red" },
  });
  const rewrite = [`url.file://${box.path("../forge")}/.insteadOf`, "https://example.com/"];
  await box.run("git", ["config", "--global", ...rewrite]);
  await box.run("sh", ["-c", "git init -q && git add . && git commit -qm web && git tag v1"], {
    cwd,
  });
  const source = "example.com/acme/charts//web";
  await declare(box, { chart: `${source}@v1`, valuesFiles: [`${source}/prod.yaml@v1`] });
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).colour, "red");
});
