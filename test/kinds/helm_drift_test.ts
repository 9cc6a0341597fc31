import assert from "node:assert/strict";
import { eventually, type Json, type Sandbox, sandbox, unique, widgetCrd } from "../support/mod.ts";
import {
  assertSettled,
  core,
  declare,
  helmTest,
  plannedChanges,
  recordCommands,
  revisions,
  SETTINGS,
  settings,
  writeChart,
} from "./charts.ts";

const PASSWORDS = `{{- $old := lookup "v1" "Secret" .Release.Namespace "passwords" }}
apiVersion: v1
kind: Secret
metadata: {name: passwords}
data:
  random: {{ randAlphaNum 12 | b64enc }}
  kept: {{ dig "data" "kept" (randAlphaNum 12 | b64enc) $old }}
`;

const CLAIM = `{{- $old := lookup "v1" "PersistentVolumeClaim" .Release.Namespace "data" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  volumeName: {{ dig "spec" "volumeName" "" $old | quote }}
`;

helmTest("a repair writes only what drifted, and keeps passwords even if refused", async (box) => {
  await writeChart(box, "chart", {
    "templates/a.yaml": PASSWORDS,
    "templates/b.yaml": SETTINGS,
    "templates/c.yaml": CLAIM,
  });
  await declare(box);
  await box.ok(["reconcile"]);
  const path = core(box, "secrets", "passwords");
  const { data } = await box.api("GET", path);
  await assertSettled(box);
  assert.deepEqual(await revisions(box), ["deployed"]);

  // Earlier releases of Hyve repaired in this way.
  await box.helm(["rollback", "app", "1", "--no-hooks"]);
  await box.api("PATCH", core(box, "persistentvolumeclaims", "data"), {
    spec: { volumeName: "v" },
  });
  await box.api("PATCH", path, { data: { kept: btoa("edited by hand") } });
  await box.api("DELETE", core(box, "configmaps", "app"));
  const commands = await recordCommands(box, "helm");
  const policy = await denyWrites(box, path);
  for (const command of ["diff", "reconcile"]) {
    assert.match((await box.fails([command])).output, /Secret \S+\/passwords.*frozen/s, command);
  }
  await policy.lift();
  const writes = await box.writesDuring(async () => {
    assert.match((await box.ok(["reconcile"])).stdout, /drift detected \(live drift\)/);
  });
  assert.match(writes.sort().join("\n"), /^\w+ \S+\/configmaps\S+\npatch \S+\/passwords\S+$/);
  assert.deepEqual((await box.api("GET", path)).data, data);
  assert.equal((await settings(box)).colour, "grey");
  assert.deepEqual(await revisions(box), ["superseded", "deployed"]);
  assert.equal(await commands(), "");
  await assertSettled(box);
});

/** An admission policy that refuses to update the object at `path`, until it is lifted. */
async function denyWrites(box: Sandbox, path: string): Promise<{ lift(): Promise<void> }> {
  const policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
  const metadata = { name: box.namespace };
  const rule = {
    apiGroups: [""],
    apiVersions: ["v1"],
    operations: ["UPDATE"],
    resources: ["secrets"],
  };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": box.namespace } },
    resourceRules: [{ ...rule, resourceNames: [path.split("/").at(-1)] }],
  };
  const validations = [{ expression: "false", message: "frozen" }];
  await box.api("POST", `${policies}ies`, { metadata, spec: { matchConstraints, validations } });
  const spec = { policyName: box.namespace, validationActions: ["Deny"] };
  await box.api("POST", `${policies}ybindings`, { metadata, spec });
  const write = (): Promise<Json> => box.api("PATCH", `${path}?dryRun=All`, { data: { a: "" } });
  await eventually(() => assert.rejects(write()));
  return {
    async lift(): Promise<void> {
      await box.api("DELETE", `${policies}ybindings/${box.namespace}`);
      await box.api("DELETE", `${policies}ies/${box.namespace}`);
      await eventually(write);
    },
  };
}

helmTest("the stock chart settles without starting Helm, and is repaired", async (box) => {
  await box.helm(["create", "chart"]);
  await declare(box);
  await box.ok(["reconcile"]);
  const { objects, helm } = (await box.state("dev")).appliedResources.app;
  assert.equal(helm, true);
  const kinds = objects.map(({ kind }: Json) => kind).sort();
  assert.deepEqual(kinds, ["Deployment", "Service", "ServiceAccount"]);

  const commands = await recordCommands(box, "helm");
  await assertSettled(box);
  assert.equal(await commands(), "");

  // With its number changed, the port is another item of the list under the same name.
  const service = core(box, "services", "app-chart");
  await box.api("PATCH", service, { spec: { ports: [{ name: "http", port: 81 }] } });
  await box.ok(["reconcile"]);
  assert.deepEqual((await box.api("GET", service)).spec.ports.map(({ port }: Json) => port), [80]);
  await assertSettled(box);
});

helmTest("Helm can upgrade what was repaired, whichever Helm installed it", async (box) => {
  const group = `${unique()}.example.com`;
  const widget = `apiVersion: ${group}/v1
kind: Widget
metadata: {name: "{{ .Release.Name }}"}
spec: {size: {{ .Values.size | default "small" }}}
---
apiVersion: v1
kind: Secret
metadata: {name: "{{ .Release.Name }}"}
stringData: {size: {{ .Values.size | default "small" }}, same: same}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}-gone"}
data: {{ if .Values.size }}{size: {{ .Values.size }}}{{ else }}{size: small, old: x}{{ end }}
`;
  await writeChart(box, "chart", {
    "crds/widget.yaml": widgetCrd(group),
    "templates/settings.yaml": SETTINGS,
    "templates/widget.yaml": widget,
  });
  const names = ["by3", "by4"];
  const resources = names.map((name) => ({ name, helm: { chart: "./chart" } }));
  const programs = { by3: "dev/bin/helm3", by4: "bin/helm" };
  for (const [name, program] of Object.entries(programs)) {
    await box.write({ [`../${name}/helm`]: `#!/bin/sh\nexec "$HYVE_TOOLS/${program}" "$@"\n` });
    await box.cluster("dev", { resources: resources.slice(0, names.indexOf(name) + 1) });
    await box.ok(["reconcile"], { env: { PATH: `${box.path("..", name)}:${box.env.PATH}` } });
  }

  const widgets = `/apis/${group}/v1/namespaces/${box.namespace}/widgets`;
  for (const name of names) {
    await box.api("PATCH", `${widgets}/${name}`, { spec: { size: "huge" } });
    await box.api("PATCH", core(box, "configmaps", name), { data: { colour: "pink", own: "1" } });
    await box.api("PATCH", core(box, "secrets", name), { data: { size: btoa("huge") } });
    await box.api("DELETE", core(box, "configmaps", `${name}-gone`));
  }
  await box.ok(["reconcile"]);
  for (const name of names) {
    assert.equal((await box.api("GET", `${widgets}/${name}`)).spec.size, "small");
    assert.deepEqual(await settings(box, name), { colour: "grey", own: "1", version: "1.0.0" });
  }
  await assertSettled(box);

  for (const name of names) {
    await box.helm(["upgrade", name, "./chart", "--set=size=large,colour=red"]);
    assert.equal((await box.api("GET", `${widgets}/${name}`)).spec.size, "large");
    assert.equal((await settings(box, name)).colour, "red");
    assert.deepEqual(await settings(box, `${name}-gone`), { size: "large" });
    const { data } = await box.api("GET", core(box, "secrets", name));
    assert.deepEqual(data, { size: btoa("large"), same: btoa("same") });
  }
});

Deno.test("an object that Helm 3 installs and a dry run rejects gets a warning", async () => {
  await using box = await sandbox({ helm: 3 });
  const odd = `${SETTINGS}colours: 3\n`;
  await writeChart(box, "chart", { "templates/settings.yaml": odd });
  await declare(box);
  await box.ok(["reconcile"]);
  assert.match(await assertSettled(box), /drift is unknown.*ConfigMap \S+\/app.*colours/);
  await box.api("DELETE", core(box, "configmaps", "app"));
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).colour, "grey");
});

helmTest("a changed file, a changed variable and dropped values each upgrade once", async (box) => {
  await writeChart(box, "chart", { "templates/settings.yaml": SETTINGS, ".helmignore": "*.swp\n" });
  await declare(box, { values: { colour: "${COLOUR}" } });
  box.env.COLOUR = "red";
  await box.ok(["reconcile"]);
  const hash = async (): Promise<string> =>
    (await box.state("dev")).appliedResources.app.sourceSHA256;
  const first = await hash();

  box.env.COLOUR = "blue";
  assert.match((await box.ok(["reconcile"])).stdout, /drift detected \(config changed/);
  assert.equal((await settings(box)).colour, "blue");
  assert.equal(await hash(), first);

  await box.write({ "chart/templates/settings.yaml": `${SETTINGS}  extra: "1"\n` });
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).extra, "1");

  await declare(box);
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).colour, "grey");
  await box.write({ "chart/values.swp": "an editor's" });
  await assertSettled(box);
  assert.equal((await revisions(box)).length, 4);
});

helmTest("a rollback, an upgrade and an uninstall by hand are undone", async (box) => {
  await writeChart(box, "chart");
  await declare(box);
  await box.ok(["reconcile"]);
  // The same version and values, so that only the chart's files tell the revisions apart.
  await box.write({ "chart/templates/settings.yaml": `${SETTINGS}  extra: "1"\n` });
  await box.ok(["reconcile"]);
  await writeChart(box, "../other/chart");

  const byHand = [["rollback", "app", "1"], ["upgrade", "app", "../other/chart"], ["del", "app"]];
  for (const command of byHand) {
    await box.helm(command);
    await box.ok(["reconcile"]);
    assert.equal((await settings(box)).extra, "1", command[0]);
  }
  await assertSettled(box);
});

helmTest("an ignored field survives an upgrade and a repair, until its rule goes", async (box) => {
  await box.helm(["create", "chart"]);
  await box.write({ "chart/templates/passwords.yaml": PASSWORDS });
  const ignore = [{ kind: "Deployment", name: "app-chart", path: "/spec/replicas" }];
  const path = `/apis/apps/v1/namespaces/${box.namespace}/deployments/app-chart`;
  const live = async (): Promise<[number, string]> => {
    const { spec } = await box.api("GET", path);
    return [spec.replicas, spec.template.spec.containers[0].image];
  };
  await declare(box, { values: { "image.tag": "v1" } }, { ignore });
  await box.ok(["reconcile"]);
  await box.api("PATCH", path, { spec: { replicas: 6 } });
  await assertSettled(box);

  await declare(box, { values: { "image.tag": "v2" } }, { ignore });
  await box.ok(["reconcile"]);
  assert.deepEqual(await live(), [6, "nginx:v2"]);

  const { data } = await box.api("GET", core(box, "secrets", "passwords"));
  await box.api("PATCH", path, { spec: { replicas: 7 } });
  await box.kubectl(["set", "image", "deployment/app-chart", "chart=nginx:edited"]);
  await box.ok(["reconcile"]);
  assert.deepEqual(await live(), [7, "nginx:v2"]);
  assert.deepEqual((await box.api("GET", core(box, "secrets", "passwords"))).data, data);

  await declare(box, { values: { "image.tag": "v2" } });
  await box.ok(["reconcile"]);
  assert.deepEqual(await live(), [1, "nginx:v2"]);
  await assertSettled(box);
});

helmTest("a preview lists the objects and fields that would change", async (box) => {
  const optional = `{{- if .Values.more }}
  more: "yes"
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: more}
{{- end }}
`;
  await writeChart(box, "chart", { "templates/settings.yaml": SETTINGS + optional });
  await declare(box, { values: { more: "true" } });
  const summary = (changes: Json[]): string[] =>
    changes.map(({ action, kind, name }) => `${action} ${kind} ${name}`).sort();
  const home = await box.snapshot(box.home);
  const install = await plannedChanges(box);
  assert.deepEqual(summary(install), ["create ConfigMap app", "create ServiceAccount more"]);
  assert.deepEqual(await box.apiWrites(), []);
  assert.deepEqual(await box.snapshot(box.home), home);

  await box.ok(["reconcile"]);
  await declare(box, { values: { colour: "red" } });
  const upgrade = await plannedChanges(box);
  assert.deepEqual(summary(upgrade), ["delete ServiceAccount more", "update ConfigMap app"]);
  assert.deepEqual(upgrade[0].fields.map(({ before, after }: Json) => [before, after]), [
    ["grey", "red"],
    ["yes", undefined],
  ]);
  assert.match((await box.ok(["diff"])).stdout, /ConfigMap \S+\/app.*colour.*red/s);
  assert.deepEqual(await revisions(box), ["deployed"]);
});

helmTest("changed crds/ are a warning until upgradeCRDs applies them", async (box) => {
  const [own, sub, off] = [1, 2, 3].map(() => `${unique()}.example.com`) as [
    string,
    string,
    string,
  ];
  const dependencies = [{ name: "sub", version: "1.0.0" }, {
    name: "off",
    version: "1.0.0",
    condition: "disabled",
  }];
  const write = async (fields: string[]): Promise<void> => {
    const files = { "crds/a.yaml": widgetCrd(own, fields), "values.yaml": { disabled: false } };
    await writeChart(box, "chart", { ...files, "templates/a.yaml": SETTINGS }, { dependencies });
    await writeChart(box, "chart/charts/sub", { "crds/a.yaml": widgetCrd(sub, fields) });
    await writeChart(box, "chart/charts/off", { "crds/a.yaml": widgetCrd(off, fields) });
  };
  const fields = async (group: string): Promise<string[]> => {
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.${group}`;
    const [{ schema }] = (await box.api("GET", path)).spec.versions;
    return Object.keys(schema.openAPIV3Schema.properties.spec.properties);
  };
  await write(["size"]);
  await declare(box);
  assert.doesNotMatch((await box.ok(["reconcile"])).stderr, /upgradeCRDs/);

  await write(["size", "weight"]);
  await box.ok(["reconcile"]);
  assert.match(await assertSettled(box), new RegExp(`${own}.*${sub}.*upgradeCRDs`));
  assert.deepEqual(await fields(own), ["size"]);

  await declare(box, { upgradeCRDs: true });
  await box.ok(["reconcile"]);
  assert.deepEqual([await fields(own), await fields(sub)], Array(2).fill(["size", "weight"]));
  await assert.rejects(fields(off), /404/);
  assert.doesNotMatch(await assertSettled(box), /upgradeCRDs/);
  assert.equal((await revisions(box)).length, 2);
});
