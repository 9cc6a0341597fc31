// Histories that went wrong in a soak, cut down to their cause. A seed does not keep its history
// when the model changes.
import assert from "node:assert/strict";
import { core, declare, manifest, planned } from "../kube/support.ts";
import { faultProxy } from "../support/fault_proxy.ts";
import { configMap, sandbox, unique, widgetCrd } from "../support/mod.ts";

const CHART = { "web/Chart.yaml": { apiVersion: "v2", name: "web", version: "1.0.0" } };
const web = { name: "web", helm: { chart: "./web" } };
const app = { name: "app", source: "./app.yaml" };

Deno.test("a Namespace can be deleted although a kind vanishes while Hyve looks inside", async () => {
  await using box = await sandbox();
  await using proxy = await faultProxy(box);
  const name = unique("space");
  await declare(box, [core("Namespace", name)]);
  await box.ok(["reconcile"]);
  await declare(box, [], { delete: true });
  const fault = proxy.failOnce(({ path }) => path.endsWith(`/${name}/services`), "gateway 404");
  const { events } = await box.ok(["diff", "--json"]);
  assert.equal(events.find(({ type }) => type === "resource.removed")?.changes[0].name, name);
  assert.ok(fault.hit);
});

Deno.test("an object that Hyve failed to make, and someone else then made, is adopted aloud", async () => {
  await using box = await sandbox();
  await using proxy = await faultProxy(box);
  await declare(box, [core("ConfigMap", "one", { data: { by: "us" } })]);
  proxy.failOnce(({ write }) => write, 403);
  await box.fails(["reconcile"]);
  const theirs = core("ConfigMap", "one", { data: { by: "them" } });
  await box.api("POST", `/api/v1/namespaces/${box.namespace}/configmaps`, theirs);
  assert.match((await planned(box))[0].note, /adopt/);
});

Deno.test("the diff refuses what Helm would delete once an earlier entry has made it", async () => {
  await using box = await sandbox();
  await box.write({ ...CHART, "web/templates/map.yaml": configMap("one") });
  await box.cluster("dev", { resources: [web] });
  await box.ok(["reconcile"]);
  await box.api("DELETE", `/api/v1/namespaces/${box.namespace}/configmaps/one`);
  await box.write({ "app.yaml": configMap("one"), "web/templates/map.yaml": configMap("two") });
  for (const marked of [false, true]) {
    await box.cluster("dev", { resources: [app, { ...web, delete: marked }] });
    assert.match((await box.fails(["diff"])).stderr, /\/one, but resource "app" declares it/);
  }
});

Deno.test("Helm 3: a custom resource that moves into a chart gets the chart's fields", async () => {
  await using box = await sandbox({ helm: 3 });
  const group = `${unique()}.example.com`;
  const widget = (size: string) =>
    core("Widget", "one", { apiVersion: `${group}/v1`, spec: { size } });
  await declare(box, [widgetCrd(group), widget("1")]);
  await box.ok(["reconcile"]);
  await box.write({
    ...CHART,
    "app.yaml": manifest(widgetCrd(group)),
    "web/templates/widget.yaml": widget("2"),
  });
  await box.cluster("dev", { resources: [app, web] });
  await box.ok(["reconcile"]);
  const path = `/apis/${group}/v1/namespaces/${box.namespace}/widgets/one`;
  assert.equal((await box.api("GET", path)).spec.size, "2");
});
