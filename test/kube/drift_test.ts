import assert from "node:assert/strict";
import { eventually, type Json, needs, sandbox, unique } from "../support/mod.ts";
import {
  assertSettled,
  core,
  declare,
  deployment,
  edit,
  live,
  mutatingWebhook,
  pathOf,
  planned,
} from "./support.ts";

const withOpenssl = needs("openssl");

const ADMISSION = "/apis/admissionregistration.k8s.io/v1";

const fieldsOf = (changes: Json[]): Json[] => changes.flatMap(({ fields }) => fields);

Deno.test("a hand edit is shown with its author and repaired, and additions stay", async () => {
  await using box = await sandbox();
  const requests = { cpu: "2000m", memory: "2048Mi" };
  await declare(box, [deployment("web", { resources: { requests } }, { replicas: 2 })]);
  await box.ok(["reconcile"]);
  await edit(box, "Deployment", "web", { metadata: { labels: { team: "a" } } });
  await assertSettled(box);

  await box.kubectl(["set", "image", "deployment/web", "app=app:9"]);
  assert.deepEqual(fieldsOf(await planned(box)), [{
    path: "spec.template.spec.containers[name=app].image",
    before: "app:9",
    after: "app:1",
    manager: "kubectl-set",
  }]);
  await box.ok(["reconcile"]);
  const { metadata, spec } = await live(box, "Deployment", "web");
  assert.equal(spec.template.spec.containers[0].image, "app:1");
  assert.deepEqual(metadata.labels, { team: "a" });
});

Deno.test("an ignored field keeps its live value, and is reset once the rule goes", async () => {
  await using box = await sandbox();
  const ignore = [{ kind: "Deployment", name: "web", path: "/spec/replicas" }];
  const web = (image: string, spec: object = { replicas: 2 }) => deployment("web", { image }, spec);
  const state = async (): Promise<unknown[]> => {
    const { spec } = await live(box, "Deployment", "web");
    return [spec.replicas, spec.template.spec.containers[0].image];
  };
  await declare(box, [web("app:1")], { ignore });
  await box.ok(["reconcile"]);
  await declare(box, [web("app:2", {})], { ignore });
  await box.ok(["reconcile"]);
  assert.deepEqual(await state(), [2, "app:2"], "created as declared, and not removed later");

  const scale = `${pathOf(box, "Deployment", "web")}/scale?fieldManager=autoscaler`;
  await box.api("PATCH", scale, { spec: { replicas: 6 } });
  await assertSettled(box);
  await declare(box, [web("app:3")], { ignore });
  await box.ok(["reconcile"]);
  assert.deepEqual(await state(), [6, "app:3"]);

  await declare(box, [web("app:3")]);
  assert.deepEqual(fieldsOf(await planned(box)), [
    { path: "spec.replicas", before: 6, after: 2, manager: "autoscaler" },
  ]);
  await box.ok(["reconcile"]);
  assert.deepEqual(await state(), [2, "app:3"]);
});

Deno.test("what a controller fills into a blank survives a later change", async () => {
  await using box = await sandbox();
  const name = unique("filled");
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole" };
  const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
  const webhook = (caBundle: string) => ({
    name: "check.example.com",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    clientConfig: { url: "https://127.0.0.1:1/", caBundle },
  });
  const objects = (labels: object): object[] => [
    {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name, labels },
      webhooks: [webhook("")],
    },
    {
      ...rbac,
      metadata: { name, labels },
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { into: name } }] },
      rules: [],
    },
    { ...rbac, metadata: { name: `${name}-part`, labels: { into: name } }, rules },
  ];
  await declare(box, objects({ round: "1" }));
  await box.ok(["reconcile"]);
  const hook = `${ADMISSION}/validatingwebhookconfigurations/${name}`;
  const role = `/apis/rbac.authorization.k8s.io/v1/clusterroles/${name}`;
  await box.api("PATCH", `${hook}?fieldManager=injector`, { webhooks: [webhook(btoa("ca"))] });
  await eventually(async () => assert.deepEqual((await box.api("GET", role)).rules, rules));
  await assertSettled(box);

  await declare(box, objects({ round: "2" }));
  const paths = fieldsOf(await planned(box)).map(({ path }) => path);
  assert.deepEqual(paths, ["metadata.labels.round", "metadata.labels.round"]);
  await box.ok(["reconcile"]);
  assert.equal((await box.api("GET", hook)).webhooks[0].clientConfig.caBundle, btoa("ca"));
  assert.deepEqual((await box.api("GET", role)).rules, rules);
  await assertSettled(box);
});

withOpenssl.test("a mutating webhook is waited for, and its changes settle", async () => {
  await using box = await sandbox();
  let answering = false;
  const patch = () => [
    { op: "replace", path: "/data/image", value: "mirror/app" },
    { op: "add", path: "/metadata/annotations", value: { stamp: crypto.randomUUID() } },
  ];
  await using _webhook = await mutatingWebhook(box, ["*"], () => answering ? patch() : undefined);
  const labels = { hook: box.namespace };
  const object = core("ConfigMap", "app", { metadata: { labels }, data: { image: "app" } });
  await eventually(() =>
    assert.rejects(box.api("POST", `${pathOf(box, "ConfigMap")}?dryRun=All`, object))
  );

  await declare(box, [object], { timeout: "1s" });
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /ConfigMap \S+\/app: gave up waiting for webhook "mirror.example.com"/);

  await declare(box, [object]);
  const run = box.spawn(["reconcile"]);
  await run.waitFor('Waiting for webhook "mirror.example.com" to answer');
  answering = true;
  assert.equal((await run.result).code, 0, run.output);
  assert.equal((await live(box, "ConfigMap", "app")).data.image, "mirror/app");
  await assertSettled(box);
});

Deno.test("a diff shows what a create declares, and no address that a dry run invents", async () => {
  await using box = await sandbox();
  const service = (type: string) =>
    core("Service", "web", { spec: { type, ports: [{ port: 80 }] } });
  await declare(box, [service("NodePort")]);
  assert.deepEqual(fieldsOf(await planned(box)), [
    { path: "spec.type", after: "NodePort" },
    { path: "spec.ports[0].port", after: 80 },
  ]);
  await declare(box, [service("ClusterIP")]);
  await box.ok(["reconcile"]);
  await declare(box, [service("NodePort")]);
  const nodePort = fieldsOf(await planned(box)).find(({ path }) => path.endsWith("nodePort"));
  assert.equal(nodePort.after, "(assigned by the server)");
});

Deno.test("an object that is being deleted is out of sync, and is made again", async () => {
  await using box = await sandbox();
  await declare(box, [core("ConfigMap", "held", { data: { a: "1" } })]);
  await box.ok(["reconcile"]);
  const old = await edit(box, "ConfigMap", "held", { metadata: { finalizers: ["example.com/x"] } });
  await box.api("DELETE", pathOf(box, "ConfigMap", "held"));
  assert.match((await planned(box))[0].note, /being deleted \(held by finalizer example.com\/x\)/);

  const run = box.spawn(["reconcile"]);
  await run.waitFor("to be deleted");
  await edit(box, "ConfigMap", "held", { metadata: { finalizers: null } });
  assert.equal((await run.result).code, 0, run.output);
  assert.notEqual((await live(box, "ConfigMap", "held")).metadata.uid, old.metadata.uid);
});

Deno.test("a manifest saved from another cluster applies and settles", async () => {
  await using box = await sandbox();
  const saved = await box.api("POST", pathOf(box, "Deployment"), deployment("web"));
  await box.api("DELETE", pathOf(box, "Deployment", "web"));
  await declare(box, [saved]);
  await box.ok(["reconcile"]);
  await assertSettled(box);
});
