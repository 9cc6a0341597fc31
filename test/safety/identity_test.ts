import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { openHub } from "../controller/hub.ts";
import { driver, fileCloud } from "../controller/podless.ts";
import { core as pathOf } from "../kinds/charts.ts";
import { core, manifest } from "../kube/support.ts";
import { loggingHooks, steps } from "../lifecycle/hooks.ts";
import { faultProxy } from "../support/fault_proxy.ts";
import {
  eventually,
  fakeCloud,
  planeOfThisFile,
  PROJECT,
  type Sandbox,
  sandbox,
} from "../support/mod.ts";
import { assertDeletes, lives, marked, source } from "./support.ts";

const otherPlane = planeOfThisFile();
const WRONG_CLUSTER = /leads to another cluster than the one in the state/;

async function kubeconfigOf(box: Sandbox): Promise<string> {
  return await box.read((await box.credentials()).kubeconfig);
}

Deno.test("nothing runs against another cluster, until the advised command accepts it", async () => {
  await using box = await sandbox();
  await using other = await sandbox({ plane: await otherPlane() });
  const cloud = await fakeCloud(box);
  const workflows = await loggingHooks(box, cloud);
  const [{ kubeconfig }, original] = [await box.credentials(), await kubeconfigOf(box)];
  await box.write({ "web.yaml": manifest(core("ConfigMap", "web")) });
  const spec = { workflows, resources: [source("web")] };
  await cloud.cluster("dev", spec);
  await box.ok(["reconcile"]);
  const { appliedResources } = await box.state("dev");

  await box.write({ [kubeconfig]: await kubeconfigOf(other) });
  await cloud.calls();
  const edits = [{ resources: [marked(source("web"))] }, { params: { n: "2" } }, { delete: true }];
  for (const edit of edits) {
    await cloud.cluster("dev", { ...spec, ...edit });
    assert.match((await box.fails(["reconcile"])).stderr, WRONG_CLUSTER);
    assert.equal(await steps(cloud), "status auth");
  }
  await cloud.cluster("dev", spec);
  assert.match(
    (await box.fails(["workflow", "run", "oncreate", "-c", "dev"])).stderr,
    WRONG_CLUSTER,
  );
  const { stderr } = await box.fails(["diff"]);
  await box.ok(["diff", "--accept-new-cluster"]);
  assert.deepEqual(await other.apiWrites(), []);
  assert.deepEqual((await box.state("dev")).appliedResources, appliedResources);

  const [advice] = stderr.match(/(?<=hyve )reconcile [\w -]*--accept-new-cluster( \w+)?/) ??
    assert.fail(stderr);
  const { stdout } = await box.ok(advice.split(" "));
  assert.ok(await lives(other, pathOf(other, "configmaps", "web")));
  const [archive] = stdout.match(/(?<=copy of the old state: ).*/) ?? assert.fail(stdout);
  assert.deepEqual((await box.readYaml(archive)).appliedResources, appliedResources);
  await box.ok(["reconcile", "--detailed-exitcode"]);

  // A cluster that Hyve itself creates again needs no consent.
  await box.write({ [kubeconfig]: original });
  await cloud.setStatus("dev", "NOT_FOUND");
  await box.ok(["reconcile"]);
});

Deno.test("a management cluster is recognized even if it has no resources", async () => {
  await using box = await sandbox();
  await using other = await sandbox({ plane: await otherPlane() });
  const cloud = await fakeCloud(box);
  await box.cluster("hub");
  await cloud.cluster("child", { mgmtCluster: "hub" });
  await box.ok(["reconcile"]);
  await cloud.calls();
  await box.write({ [(await box.credentials()).kubeconfig]: await kubeconfigOf(other) });
  assert.match((await box.fails(["reconcile", "child"])).stderr, WRONG_CLUSTER);
  assert.deepEqual(await cloud.calls(), []);
  await box.ok(["reconcile", "hub", "--accept-new-cluster"]);
  await box.ok(["reconcile", "child"]);
});

Deno.test("a cluster is known by its UID at any address, and by its address if that is hidden", async () => {
  await using box = await sandbox();
  await using other = await sandbox({ plane: await otherPlane() });
  await box.write({ "web.yaml": manifest(core("ConfigMap", "web")) });
  await box.cluster("dev", { resources: [source("web")] });
  await box.ok(["reconcile"]);
  {
    await using proxy = await faultProxy(box);
    await box.ok(["reconcile", "--detailed-exitcode"]);
    proxy.target = await other.credentials();
    assert.match((await box.fails(["reconcile"])).stderr, /the UID of its kube-system/);
    // A failure to ask is no licence to write.
    proxy.fault = ({ path }) => path.endsWith("/kube-system") ? 500 : undefined;
    await box.fails(["reconcile"]);
    assert.deepEqual(await other.apiWrites(), []);
  }

  const { kubeconfig } = await box.credentials();
  await box.remove("cluster-state");
  await box.write({ [kubeconfig]: await confinedKubeconfig(other) });
  await box.ok(["reconcile"]);
  assert.deepEqual(Object.keys((await box.state("dev")).identity), ["endpoint"]);
  await box.ok(["reconcile", "--detailed-exitcode"]);
  await using third = await sandbox();
  await box.write({ [kubeconfig]: await confinedKubeconfig(third) });
  assert.match((await box.fails(["reconcile"])).stderr, /address or CA is different/);
  await box.ok(["reconcile", "--accept-new-cluster"]);
  assert.ok(await lives(third, pathOf(third, "configmaps", "web")));
});

/** For a user who has rights only in the sandbox's namespace. */
async function confinedKubeconfig(box: Sandbox): Promise<object> {
  const { namespace } = box;
  const metadata = { name: "confined" };
  await box.api("POST", pathOf(box, "serviceaccounts", ""), { metadata });
  await box.api("POST", `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}/rolebindings`, {
    metadata,
    roleRef: { kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", namespace, ...metadata }],
  });
  const { status } = await box.api("POST", pathOf(box, "serviceaccounts", "confined/token"), {});
  const config = await box.readYaml((await box.credentials()).kubeconfig);
  return { ...config, users: [{ name: "test", user: { token: status.token } }] };
}

Deno.test("in cluster mode, an annotation accepts a new cluster once", async () => {
  await using hub = await openHub(await otherPlane());
  await using other = await sandbox();
  const cloud = await fileCloud(hub);
  await hub.start(["--interval", "1s"]);
  await hub.define("dev", { driver, resources: [{ name: "web", configMap: { data: {} } }] });
  await hub.ready("dev");

  await cloud.set("kubeconfig", await kubeconfigOf(other));
  await hub.until("dev", "ReconcileFailed", /hyve\.io\/accept-new-cluster/);
  assert.deepEqual(await other.apiWrites(), []);
  await hub.patch("dev", { metadata: { annotations: { "hyve.io/accept-new-cluster": "true" } } });
  await eventually(async () => !(await hub.get("dev")).metadata.annotations);
  assert.ok(await lives(other, pathOf(other, "configmaps", "web")));

  await cloud.set("kubeconfig", await kubeconfigOf(hub.box));
  await hub.until("dev", "ReconcileFailed", WRONG_CLUSTER);
});

Deno.test("a state from before clusters had identities carries on with no write", async () => {
  await using box = await sandbox({ plane: await otherPlane(), env: { TOKEN: "made-up-value" } });
  await cp(join(PROJECT, "fixtures/earlier-release"), box.repo, { recursive: true });
  let state = await box.read("cluster-state/dev.state.yaml");
  await box.api("POST", "/api/v1/namespaces", { metadata: { name: "earlier" } });
  for (const object of await box.readYaml("live.yaml")) {
    const path = `/api/v1/namespaces/earlier/${object.kind.toLowerCase()}s`;
    const { metadata } = await box.api("POST", path, object);
    // The server records whoever creates an object as a manager too.
    const { managedFields, name, uid } = object.metadata;
    await box.api("PATCH", `${path}/${name}`, { metadata: { managedFields } });
    state = state.replace(uid, metadata.uid);
  }
  await box.write({ "cluster-state/dev.state.yaml": state, kubeconfig: await kubeconfigOf(box) });

  await box.ok(["reconcile", "--detailed-exitcode"]);
  assert.deepEqual(await box.apiWrites(), []);
  assert.ok((await box.state("dev")).identity.uid);

  const definition = await box.readYaml("clusters/dev.yaml");
  definition.spec.resources = definition.spec.resources.map(marked);
  await box.write({ "clusters/dev.yaml": definition });
  await assertDeletes(box, ["settings", "login", "app"]);
});
