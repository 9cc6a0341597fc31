import assert from "node:assert/strict";
import { LiveObject } from "../../src/controller/objects/live_object.ts";
import { statusBackend } from "../../src/controller/ports/state.ts";
import { KubeClient } from "../../src/kube/client/client.ts";
import { stateStore } from "../../src/state/handle.ts";
import { stateContract } from "../state/contract.ts";
import { configMap, eventually, freePort, type Json, withGit } from "../support/mod.ts";
import { HOME, hubsOfThisFile, pathTo } from "./hub.ts";
import { driver, fileCloud } from "./podless.ts";

const openHub = hubsOfThisFile();

Deno.test("the store in an object's status keeps the contract", async (t) => {
  await using hub = await openHub();
  const { box } = hub;
  const { signal } = new AbortController();
  await using client = await KubeClient.open({
    kubeconfig: await box.read((await box.credentials()).kubeconfig),
    variables: JSON.parse(JSON.stringify(box.env)),
    timeoutMs: 60_000,
    signal,
    emit() {},
  });
  for (const name of ["new", "dev", "x.lock"]) await hub.define(name, { driver });
  await stateContract(t, {
    async run(cluster) {
      const { items } = await box.api("GET", pathTo("ClusterDefinition", ""));
      const objects = new Map<string, Json>(items.map((it: Json) => [it.metadata.name, it]));
      return stateStore(
        statusBackend(new LiveObject(client, objects.get(cluster), signal), objects),
      );
    },
    forget: (cluster) => hub.delete(cluster),
  });
});

Deno.test("a change to a definition, or to what it uses, is acted on without waiting", async () => {
  await using hub = await openHub();
  const { box } = hub;
  const cloud = await fileCloud(hub);
  await hub.environment(HOME, { PASSWORD: "first-password" });
  await hub.create("Resource", "web", { manifest: configMap("web", { colour: "red" }) });
  const web = { name: "web" };
  const login = { name: "login", secret: { keys: ["PASSWORD"] } };
  const flags = { name: "flags", configMap: { data: { a: "b" } } };
  await hub.start(["--interval", "24h"]);
  await hub.define("dev", { driver, resources: [web, login, flags] });
  const { metadata, status } = await hub.ready("dev");
  assert.deepEqual(metadata.finalizers, ["hyve.io/cluster-cleanup"]);
  assert.equal(status.observedGeneration, metadata.generation);
  assert.equal(status.driverOutputs.HYVE_CLUSTER_ID, "id-dev");
  assert.equal(status.appliedResources.flags.objects[0].name, "flags");

  const live = (path: string): Promise<Json> =>
    box.api("GET", `/api/v1/namespaces/${box.namespace}/${path}`);
  const manifest = configMap("web", { colour: "blue" });
  await box.api("PATCH", pathTo("Resource", "web"), { spec: { manifest } });
  await eventually(async () => (await live("configmaps/web")).data.colour === "blue");
  await hub.environment(HOME, { PASSWORD: "second-password" });
  await eventually(async () =>
    atob((await live("secrets/login")).data.PASSWORD) === "second-password"
  );

  await hub.patch("dev", {
    spec: { params: { nodes: "2" }, resources: [{ ...web, delete: true }, login] },
  });
  await eventually(async () => assert.deepEqual((await hub.get("dev")).spec.resources, [login]));
  await hub.ready("dev");
  await assert.rejects(live("configmaps/web"), /404/);
  assert.deepEqual([await cloud.count("create dev"), await cloud.count("scale dev")], [1, 1]);
  assert.match(
    (await hub.events("dev")).join("\n"),
    /Orphaned: Resource flags: orphaned[^]*or "strictResourceDelete" in the HyveConfig/,
  );
  await hub.configure({ strictResourceDelete: true });
  await eventually(() => assert.rejects(live("configmaps/flags"), /404/));
  assert.doesNotMatch(
    JSON.stringify([await hub.get("dev"), await hub.events("dev"), hub.log]),
    /-password/,
  );
});

Deno.test("an entry's health is a condition, and an entry can be paused and forgotten", async () => {
  await using hub = await openHub();
  await fileCloud(hub);
  await hub.start(["--interval", "24h"]);
  const flags = (a: string, more = {}) => ({ name: "flags", configMap: { data: { a } }, ...more });
  await hub.define("dev", { driver, resources: [flags("first")] });
  const { status } = await hub.ready("dev");
  assert.equal(status.conditions.find(({ type }: Json) => type === "Healthy").status, "True");

  await hub.patch("dev", { spec: { resources: [flags("second", { pause: true })] } });
  await hub.until("dev", "Reconciled", /except for flags/);
  await hub.patch("dev", { spec: { resources: [flags("second", { forget: true })] } });
  await eventually(async () => assert.deepEqual((await hub.get("dev")).spec.resources, []));
  assert.deepEqual((await hub.ready("dev")).status.appliedResources ?? {}, {});
  assert.equal((await hub.box.get("configmap", "flags")).data.a, "first");
});

Deno.test("a resync repairs a hand edit, and otherwise writes nothing", async () => {
  await using hub = await openHub();
  const { box, plane } = hub;
  const cloud = await fileCloud(hub);
  const address = `127.0.0.1:${freePort()}`;
  await hub.start(["--interval", "1s", "--listen", address]);
  await hub.define("dev", {
    driver,
    resources: [{ name: "flags", configMap: { data: { a: "b" } } }],
  });
  await hub.ready("dev");
  const [position, before] = [await plane.auditPosition(), await cloud.count("status dev")];
  await eventually(async () => await cloud.count("status dev") >= before + 2);
  const writes = (await plane.requests(position)).filter(({ user, verb, resource, dryRun }) =>
    /hyve-controller|:box-/.test(user) && !/get|list|watch/.test(verb) && !dryRun &&
    resource !== "leases"
  );
  assert.deepEqual(writes, []);

  const path = `/api/v1/namespaces/${box.namespace}/configmaps/flags`;
  await box.api("PATCH", path, { data: { a: "edited" } });
  await eventually(async () => (await box.api("GET", path)).data.a === "b");
  const read = async (route: string): Promise<string> =>
    (await fetch(`http://${address}${route}`)).text();
  assert.deepEqual([await read("/healthz"), await read("/readyz")], ["ok\n", "ok\n"]);
  assert.match(await read("/metrics"), /^hyve_cluster_drift_total{cluster="hyve-system\/dev"} 2$/m);
  await hub.delete("dev");
  await eventually(async () => assert.doesNotMatch(await read("/metrics"), /hyve-system\/dev/));
});

Deno.test("the finalizer goes only when the cluster is confirmed gone", async () => {
  await using hub = await openHub();
  const cloud = await fileCloud(hub);
  await hub.start(["--interval", "1s"]);
  await hub.define("dev", { driver, params: { slow: "yes" } });
  await hub.define("app", { driver, dependsOn: ["dev"] });
  await Promise.all([hub.ready("dev"), hub.ready("app")]);
  const creates = (await cloud.calls()).filter((call) => call.startsWith("create"));
  assert.deepEqual(creates, ["create dev", "create app"]);

  await hub.delete("dev");
  await hub.until("dev", "ReconcileFailed", /it is needed by "app"/);
  await hub.patch("dev", { spec: { pause: true } });
  await hub.until("dev", "Paused");
  await hub.patch("app", { spec: { delete: true } });
  await hub.gone("app");
  await cloud.set("dev.status.fail");
  await hub.patch("dev", { spec: { pause: false } });
  const { status } = await hub.until("dev", "ReconcileFailed", /the cloud is down/);
  assert.equal(status.conditions.find(({ type }: Json) => type === "Error").status, "True");
  assert.equal(await cloud.count("delete dev"), 0);
  await cloud.unset("dev.status.fail");
  await hub.until("dev", "Waiting", /status is DELETING/);
  await cloud.unset("dev.status");
  await hub.gone("dev");
  assert.equal(await cloud.count("delete dev"), 1);
});

Deno.test("a cluster is deleted when it expires, and the primary is only unregistered", async () => {
  await using hub = await openHub();
  const cloud = await fileCloud(hub);
  await hub.start(["--interval", "24h"]);
  await hub.create("Resource", "on-host", { manifest: configMap("on-host") });
  const resources = [{ name: "on-host", namespace: hub.box.namespace }];
  await hub.define("host", { access: { method: "primary" }, resources });
  await hub.define("brief", { driver });
  await Promise.all([hub.ready("host"), hub.ready("brief")]);
  await hub.patch("brief", { spec: { expiresAt: new Date(Date.now() + 2000).toISOString() } });
  await hub.delete("host");
  await Promise.all([hub.gone("host"), hub.gone("brief")]);
  assert.equal(await cloud.count("delete brief"), 1);
  assert(await hub.box.get("configmap", "on-host"));
});

Deno.test("an expiry during a cycle, or a dropped finalizer, does not wait for the resync", async () => {
  await using hub = await openHub();
  const cloud = await fileCloud(hub);
  await hub.start(["--interval", "24h"]);
  await hub.define("dev", { driver });
  await hub.ready("dev");
  await hub.patch("dev", { metadata: { finalizers: null } });
  await eventually(async () => (await hub.get("dev")).metadata.finalizers);

  await cloud.set("status.hold");
  const expiry = Date.now() + 1500;
  await hub.patch("dev", { spec: { expiresAt: new Date(expiry).toISOString() } });
  await eventually(() => Date.now() > expiry);
  await cloud.unset("status.hold");
  await hub.gone("dev");
  assert.equal(await cloud.count("delete dev"), 1);
});

Deno.test("what cannot be used is reported on its object, and nothing is done with it", async () => {
  await using hub = await openHub();
  const cloud = await fileCloud(hub);
  await hub.define("later", { driver, pause: true });
  const later = { version: 99, driverOutputs: { HYVE_CLUSTER_ID: "kept" } };
  await hub.plane.api("PATCH", `${pathTo("ClusterDefinition", "later")}/status`, { status: later });
  await hub.patch("later", { spec: { pause: false } });
  await hub.define("typo", { driver, resourcs: [] });
  await hub.define("hookless", { driver, workflows: { afterCreate: ["notify"] } });
  await hub.define("lost", { driver, mgmtCluster: "nowhere" });
  await hub.start();

  await hub.until(
    "typo",
    "InvalidDefinition",
    /Unknown key "resourcs"[^]*Did you mean "resources"/,
  );
  await hub.until(
    "hookless",
    "ReconcileFailed",
    /no Workflow "notify"[^]*notify or default-notify/,
  );
  await hub.until("lost", "ReconcileFailed", /no cluster is named "nowhere"/);
  const { status } = await hub.until("later", "ReconcileFailed", /version 99/);
  assert.partialDeepStrictEqual(status, later);
  assert.deepEqual((await cloud.calls()).filter((call) => call !== "status hookless"), []);
  await hub.delete("typo");
  await hub.gone("typo");

  await hub.patch("hookless", { metadata: { annotations: { "hyve.io/skip-hooks": "true" } } });
  const { metadata } = await hub.ready("hookless");
  assert.equal(metadata.annotations, undefined);

  const verdict = await hub.configure({ plugins: ["./absent.ts"] });
  assert.match(`${verdict.reason} ${verdict.message}`, /^Invalid Cannot load plugin .\/absent.ts/);
  assert.match(verdict.message, /Correct "plugins" in the HyveConfig/);
  await hub.until("hookless", "ReconcileFailed", /HyveConfig is faulty/);
});

withGit.test("a remote module keeps the digest that it had at first", async () => {
  await using hub = await openHub();
  const metadata = { name: "empty", type: "authOnly" };
  const files = { "module.yaml": { apiVersion: "v1", kind: "Module", metadata } };
  const source = await hub.publish("module", files);
  const first = await hub.start();
  await hub.define("dev", { driver: { source } });
  const { locked } = (await hub.ready("dev")).status;
  assert.deepEqual(Object.keys(locked), [`${source}@latest`]);
  await first.kill();

  await hub.publish("module", { "README.md": "changed" });
  await hub.box.remove(hub.box.hyveHome);
  await hub.start();
  const { status } = await hub.until(
    "dev",
    "ReconcileFailed",
    /Integrity error[^]*update-sources=true/,
  );
  assert.deepEqual(status.locked, locked);
  await hub.define("neighbour", { driver: { source } });
  await hub.until("neighbour", "ReconcileFailed", /Integrity error/);

  await hub.patch("dev", { metadata: { annotations: { "hyve.io/update-sources": "true" } } });
  const updated = await hub.ready("dev");
  assert.notDeepEqual(updated.status.locked, locked);
  assert.equal(updated.metadata.annotations, undefined);
});
