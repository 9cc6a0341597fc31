// Releases on a cluster whose APIs come and go, or are out of Hyve's reach.
import assert from "node:assert/strict";
import { useAccess } from "../kube/support.ts";
import { eventually, type Sandbox, unique, widgetCrd } from "../support/mod.ts";
import {
  assertSettled,
  declare,
  helmTest,
  recordCommands,
  revisions,
  SETTINGS,
  settings,
  writeChart,
} from "./charts.ts";

const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

function widget(apiVersion: string, name = "{{ .Release.Name }}"): string {
  return `apiVersion: ${apiVersion}\nkind: Widget\nmetadata: {name: "${name}"}\n`;
}

function widgets(box: Sandbox, apiVersion: string): Promise<string[]> {
  return box.api("GET", `/apis/${apiVersion}/namespaces/${box.namespace}/widgets`)
    .then(({ items }) =>
      items.map(({ metadata }: { metadata: { name: string } }) => metadata.name)
    );
}

async function addCrd(box: Sandbox, group: string, versions = ["v1"]): Promise<void> {
  await box.api("POST", CRDS, widgetCrd(group, ["size"], versions));
  await eventually(() => box.api("GET", `/apis/${group}/v1`));
}

helmTest(
  "a new API upgrades a chart that asks for it, unless a password would change",
  async (box) => {
    const group = `${unique()}.example.com`;
    await writeChart(box, "sub", {
      "templates/a.yaml":
        `{{ if and (not .Values.skip) (.Capabilities.APIVersions.Has "${group}/v1") }}
${widget(`${group}/v1`)}{{ end }}`,
    });
    await writeChart(box, "chart", {
      "templates/a.yaml":
        `${SETTINGS}{{ if .Values.random }}  password: x{{ randAlphaNum 9 }}{{ end }}`,
    });
    await box.helm(["package", "sub", "--destination=chart/charts"]);
    const releases = Object.entries({
      app: {},
      random: { random: "true" },
      skip: { "sub.skip": "true" },
    })
      .map(([name, values]) => ({ name, helm: { chart: "./chart", values } }));
    await box.cluster("dev", { resources: releases });
    await box.ok(["reconcile"]);
    const { password } = await settings(box, "random");

    await box.write({ "crd.yaml": widgetCrd(group) });
    await box.cluster("dev", { resources: [{ name: "crd", source: "./crd.yaml" }, ...releases] });
    await box.ok(["reconcile"]);
    assert.deepEqual(await widgets(box, `${group}/v1`), ["app"]);
    assert.equal((await settings(box, "random")).password, password);
    assert.deepEqual(await revisions(box, "skip"), ["deployed"]);

    const commands = await recordCommands(box, "helm");
    assert.match(
      await assertSettled(box),
      /would add Widget random.*generated value in ConfigMap random/,
    );
    assert.equal(await commands(), "");
  },
);

helmTest("a release that names removed APIs can be upgraded and uninstalled", async (box) => {
  const [moved, gone] = [`${unique()}.example.com`, `${unique()}.example.com`];
  await addCrd(box, moved, ["v1", "v1beta1"]);
  await addCrd(box, gone);
  const hook = `apiVersion: ${gone}/v1
kind: Widget
metadata: {name: hook, annotations: {helm.sh/hook: pre-delete}}
`;
  const old = [
    widget(`${moved}/v1beta1`),
    widget(`${moved}/v1beta1`, "{{ .Release.Name }}-dropped"),
  ];
  await writeChart(box, "chart", {
    "templates/a.yaml": [...old, widget(`${gone}/v1`), hook].join("---\n"),
  });
  const [app, other] = ["app", "other"].map((name) => ({ name, helm: { chart: "./chart" } }));
  await box.cluster("dev", { resources: [app, other] });
  await box.ok(["reconcile"]);

  await box.api("PATCH", `${CRDS}/widgets.${moved}`, { spec: widgetCrd(moved).spec });
  await box.api("DELETE", `${CRDS}/widgets.${gone}`);
  for (const api of [`${moved}/v1beta1`, `${gone}/v1`]) {
    await eventually(() => assert.rejects(box.api("GET", `/apis/${api}`), /404/));
  }
  await writeChart(box, "chart", { "templates/a.yaml": widget(`${moved}/v1`) });
  await box.cluster("dev", { resources: [app, { ...other, delete: true }] });
  assert.deepEqual(await box.writesDuring(() => box.ok(["diff"])), []);
  await box.ok(["reconcile"]);
  assert.deepEqual(await widgets(box, `${moved}/v1`), ["app"]);
  assert.deepEqual(await revisions(box), ["superseded", "deployed"]);
  assert.deepEqual(await revisions(box, "other"), []);
});

helmTest(
  "with rights in one namespace, a chart's crds/ are left to the administrator",
  async (box) => {
    const group = `${unique()}.example.com`;
    await addCrd(box, group);
    await writeChart(box, "chart", { "templates/a.yaml": widget(`${group}/v1`) }, {
      dependencies: [{ name: "sub", version: "1.0.0" }],
    });
    await writeChart(box, "chart/charts/sub", { "crds/widget.yaml": widgetCrd(group) });
    const accounts = `/api/v1/namespaces/${box.namespace}/serviceaccounts`;
    const metadata = { name: "narrow" };
    await box.api("POST", accounts, { metadata });
    await box.api(
      "POST",
      `/apis/rbac.authorization.k8s.io/v1/namespaces/${box.namespace}/rolebindings`,
      {
        metadata,
        roleRef: { kind: "ClusterRole", name: "cluster-admin" },
        subjects: [{ kind: "ServiceAccount", namespace: box.namespace, ...metadata }],
      },
    );
    const { status: { token } } = await box.api("POST", `${accounts}/narrow/token`, {});
    await useAccess(box, { user: { token } });

    await declare(box);
    assert.match((await box.ok(["reconcile"])).stderr, /CRDs .* were not checked/);
    assert.deepEqual(await widgets(box, `${group}/v1`), ["app"]);
    await box.ok(["reconcile", "--detailed-exitcode"]);
  },
);
