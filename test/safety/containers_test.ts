import assert from "node:assert/strict";
import { core, deployment, manifest } from "../kube/support.ts";
import { faultProxy } from "../support/fault_proxy.ts";
import { type Json, sandbox, unique, widgetCrd } from "../support/mod.ts";
import {
  assertDeletes,
  assertRefused,
  chartOf,
  claim,
  declare,
  entries,
  followAdvice,
  lives,
  marked,
  plant,
  release,
  source,
  STRICT,
} from "./support.ts";

function widget(group: string, name: string, metadata: object = {}): Json {
  return { apiVersion: `${group}/v1`, kind: "Widget", metadata: { name, ...metadata } };
}

Deno.test("a Namespace or CRD that holds someone else's object is left, and says which", async () => {
  await using box = await sandbox();
  const [shop, lab, group] = [unique("shop"), unique("lab"), `${unique("g")}.example.com`];
  await box.write({
    ...STRICT,
    "shop.yaml": manifest(core("Namespace", shop), core("ConfigMap", "settings")),
    "lab.yaml": manifest(core("Namespace", lab)),
    "crd.yaml": manifest(widgetCrd(group), widget(group, "ours")),
  });
  await declare(box, source("shop", { namespace: shop }), source("lab"), source("crd"));
  await box.ok(["reconcile"]);
  await plant(box, claim("data", { namespace: shop }), widget(group, "theirs", { namespace: lab }));

  // One is marked and two are pruned.
  await declare(box, marked(source("shop", { namespace: shop })));
  const { stdout } = await assertDeletes(box, ["settings", "ours"]);
  assert.match(stdout, /Namespace shop-\w+ is left alone.*holds PersistentVolumeClaim \S+\/data/);
  assert.match(stdout, /Namespace lab-\w+ is left alone.*holds Widget \S+\/theirs/);
  assert.match(stdout, /CustomResourceDefinition \S+ is left alone.*holds Widget \S+\/theirs/);
  assert.deepEqual(await entries(box), { tracked: [], defined: [] });
});

Deno.test("our own Namespace, claim and CRD are deleted, but only once all in them is seen", async () => {
  await using box = await sandbox();
  await using proxy = await faultProxy(box);
  const [shop, group] = [unique("shop"), `${unique("g")}.example.com`];
  const service = core("Service", "front", {
    spec: { selector: { app: "web" }, ports: [{ port: 80 }] },
  });
  await box.write({
    "space.yaml": manifest(core("Namespace", shop), widgetCrd(group)),
    "app.yaml": manifest(deployment("web"), service, claim("data"), widget(group, "gadget")),
  });
  await chartOf(box, "cache", core("ConfigMap", "cache"));
  const all = [
    source("space"),
    source("app", { namespace: shop }),
    release("cache", { namespace: shop }),
  ];
  await declare(box, ...all);
  await box.ok(["reconcile"]);
  const lease = { apiVersion: "coordination.k8s.io/v1", kind: "Lease" };
  await plant(box, { ...lease, metadata: { namespace: shop, name: "leader" } });

  await declare(box, ...all.map(marked));
  for (const failure of [403, 500, "gateway 404"] as const) {
    proxy.fault = ({ path }) => path.endsWith(`/${shop}/limitranges`) ? failure : undefined;
    assert.match((await box.fails(["diff"])).stderr, /Namespace \S+, but Hyve cannot see/);
  }
  proxy.fault = () => undefined;
  await assertDeletes(box, [shop, `widgets.${group}`, "web", "front", "data", "gadget", "cache"]);
  assert.deepEqual(await entries(box), { tracked: [], defined: [] });
});

Deno.test("a CRD that cannot be inspected stays tracked, until the advised command is run", async () => {
  await using box = await sandbox();
  await using proxy = await faultProxy(box);
  const group = `${unique("g")}.example.com`;
  await box.write({ "crd.yaml": manifest(widgetCrd(group)) });
  await declare(box, source("crd"));
  await box.ok(["reconcile"]);

  proxy.fault = ({ path }) => path === `/apis/${group}/v1/widgets` ? 403 : undefined;
  await declare(box, marked(source("crd")));
  const advice = await assertRefused(box, /Hyve cannot see what it holds/);
  assert.deepEqual(await entries(box), { tracked: ["crd"], defined: ["crd"] });
  await followAdvice(box, advice);
  await assertDeletes(box, [`widgets.${group}`]);
});

Deno.test("a release does not take others' objects along with its Namespace or CRD", async () => {
  await using box = await sandbox();
  const [shop, group] = [unique("shop"), `${unique("g")}.example.com`];
  const kept = claim("kept", {
    namespace: shop,
    annotations: { "helm.sh/resource-policy": "keep" },
  });
  await chartOf(box, "app", core("Namespace", shop), widgetCrd(group), kept);
  await declare(box, release("app"));
  await box.ok(["reconcile"]);
  await box.kubectl(["wait", "--for=condition=Established", `crd/widgets.${group}`]);
  await plant(box, claim("data", { namespace: shop }), widget(group, "theirs"));

  await chartOf(box, "app", core("Namespace", shop), kept);
  await followAdvice(box, await assertRefused(box, /delete CustomResourceD.*Widget \S+\/theirs/));
  await assertDeletes(box, [`widgets.${group}`]);

  // Consent does not reach an object that has opted out, so it is not offered.
  await declare(box, marked(release("app")));
  assert.doesNotMatch(await assertRefused(box, /delete Namespace.*Claim \S+\/kept/), /kubectl/);
  await box.api("DELETE", `/api/v1/namespaces/${shop}/persistentvolumeclaims/kept`);
  const advice = await assertRefused(box, /delete Namespace.*Claim \S+\/data/);
  assert.ok(await lives(box, `/api/v1/namespaces/${shop}/persistentvolumeclaims/data`));
  await followAdvice(box, advice);
  await assertDeletes(box, [shop]);
});

Deno.test("a custom resource of a k8s.io group is deleted before its operator", async () => {
  await using box = await sandbox();
  const group = `${unique("gateway")}.networking.k8s.io`;
  const crd = widgetCrd(group);
  crd.metadata.annotations = { "api-approved.kubernetes.io": "unapproved, for a test" };
  await box.write({
    "crd.yaml": manifest(crd),
    "app.yaml": manifest(widget(group, "route"), deployment("operator")),
  });
  await declare(box, source("crd"), source("app"));
  await box.ok(["reconcile"]);
  await declare(box, marked(source("crd")), marked(source("app")));
  const writes = await box.writesDuring(() => box.ok(["reconcile"]));
  assert.deepEqual(
    writes.map((write) => write.split("/").at(-1)),
    ["route", "operator", `widgets.${group}`],
  );
});
