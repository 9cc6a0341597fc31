import assert from "node:assert/strict";
import { core, manifest } from "../kube/support.ts";
import { type Json, sandbox, unique, widgetCrd } from "../support/mod.ts";
import {
  assertDeletes,
  assertRefused,
  chartOf,
  claim,
  declare,
  followAdvice,
  lives,
  marked,
  plant,
  release,
  source,
  STRICT,
} from "./support.ts";

function ownedBy({ apiVersion, kind, metadata: { name, uid } }: Json): object {
  return { ownerReferences: [{ apiVersion, kind, name, uid }] };
}

Deno.test("an owner is not deleted if that takes a declared object or, in an upgrade, a volume", async () => {
  await using box = await sandbox({ env: { PASSWORD: "correct-horse" } });
  const home = `/api/v1/namespaces/${box.namespace}`;
  await box.write({ ...STRICT, "sealed.yaml": manifest(core("ConfigMap", "sealed")) });
  await chartOf(box, "db", core("ConfigMap", "database"), core("ConfigMap", "settings"));
  await declare(box, source("sealed"), release("db"));
  await box.ok(["reconcile"]);
  const owner = async (name: string): Promise<object> =>
    ownedBy(await box.api("GET", `${home}/configmaps/${name}`));
  await box.api("POST", `${home}/configmaps`, {
    metadata: { name: "instance", ...await owner("database") },
  });
  await plant(
    box,
    claim("data", await owner("instance")),
    core("Secret", "login", { metadata: await owner("sealed") }),
  );

  const login = { name: "login", secret: { keys: ["PASSWORD"] } };
  await declare(box, login, release("db"));
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /delete ConfigMap \S+\/sealed, but it owns Secret \S+\/login/);
  await followAdvice(box, stderr);
  assert.ok(await lives(box, `${home}/secrets/login`));

  await chartOf(box, "db", core("ConfigMap", "settings"));
  await followAdvice(box, await assertRefused(box, /database, but it owns \w+Claim \S+\/data/));
  await assertDeletes(box, ["database"]);
});

Deno.test("a custom resource or volume whose owner stays keeps its CRD or Namespace", async () => {
  await using box = await sandbox();
  const maps = `/api/v1/namespaces/${box.namespace}/configmaps`;
  const [shop, lab] = [unique("shop"), unique("lab")];
  const [theirs, ours] = [`${unique("g")}.example.com`, `${unique("g")}.example.com`];
  const spaces = [core("Namespace", shop), core("Namespace", lab)];
  await box.write({
    "all.yaml": manifest(...spaces, widgetCrd(theirs), widgetCrd(ours), core("ConfigMap", "app")),
  });
  await declare(box, source("all"));
  await box.ok(["reconcile"]);
  const tenant = ownedBy(await box.api("GET", `/api/v1/namespaces/${box.namespace}`));
  const widget = (group: string, metadata: object): Json => ({
    apiVersion: `${group}/v1`,
    kind: "Widget",
    metadata: { name: "made", ...metadata },
  });
  await plant(
    box,
    claim("data", { namespace: shop, ...tenant }),
    core("ConfigMap", "trust-bundle", { metadata: { namespace: lab, ...tenant } }),
    widget(theirs, ownedBy(await box.api("POST", maps, { metadata: { name: "ingress" } }))),
    widget(ours, ownedBy(await box.api("GET", `${maps}/app`))),
  );
  await declare(box, marked(source("all")));
  await assertDeletes(box, ["app", lab, `widgets.${ours}`]);
});

Deno.test("a change of the context's namespace moves nothing, until the entry names one", async () => {
  await using box = await sandbox();
  const other = unique("other");
  await box.write({ ...STRICT, "app.yaml": manifest(core("ConfigMap", "data")) });
  await declare(box, source("app"));
  await box.ok(["reconcile"]);
  const { kubeconfig } = await box.credentials();
  await plant(box, core("Namespace", other));
  await box.run("kubectl", ["config", "set-context", "test", `--namespace=${other}`], {
    env: { KUBECONFIG: kubeconfig },
  });
  await assertRefused(box, /has changed from "box-\w+" to "other-\w+", which would move ConfigMap/);
  await declare(box, source("app", { namespace: other }));
  await assertDeletes(box, ["data"]);
});

Deno.test("with a reverted state, delete: true does not pass for done while its release exists", async () => {
  await using box = await sandbox();
  await chartOf(box, "db", core("ConfigMap", "db-{{ .Release.Name }}"));
  await declare(box, release("db"));
  await box.ok(["reconcile"]);
  await box.helm(["install", "newer", "./db"]);
  await declare(box, marked(release("db", { releaseName: "newer" })));
  await assertRefused(box, /something else is tracked for it, but ConfigMap \S+\/db-newer exists/);
});

Deno.test("an upgrade does not delete a volume that the chart has as a hook", async () => {
  await using box = await sandbox();
  const hook = (name: string, events: string): Json =>
    claim(name, { annotations: { "helm.sh/hook": events } });
  const hooks = [hook("data", "pre-install,pre-upgrade"), hook("once", "pre-install")];
  await chartOf(box, "db", core("ConfigMap", "one"), ...hooks);
  await declare(box, release("db"));
  await box.ok(["reconcile"]);
  await chartOf(box, "db", core("ConfigMap", "one"), core("ConfigMap", "two"), ...hooks);
  await followAdvice(box, await assertRefused(box, /delete \w+Claim \S+\/data.*as a hook/s));
  assert.match((await assertDeletes(box, ["data"])).output, /Deleted \w+ \S+\/data: Helm deletes/);
});
