import assert from "node:assert/strict";
import { join } from "node:path";
import { core as pathOf } from "../kinds/charts.ts";
import { core, manifest } from "../kube/support.ts";
import { workflow } from "../lifecycle/hooks.ts";
import { serve, usePlugin } from "../plugin/support.ts";
import { fakeCloud, type Json, sandbox } from "../support/mod.ts";
import { lives, source, STRICT } from "./support.ts";

Deno.test("a cluster is not reached with what auth gave before its create", async () => {
  await using box = await sandbox();
  await using replaced = await sandbox();
  const cloud = await fakeCloud(box);
  const secret = core("Secret", "login", { stringData: { A: "first-value" } });
  await replaced.api("POST", pathOf(replaced, "secrets", ""), secret);
  const old = (await replaced.credentials()).kubeconfig;
  await cloud.inject("auth", `[ -f "$status" ] || kubeconfig=${old}`);
  const hook: Json = workflow("read", "true");
  hook.spec.secretsFrom = [{ cluster: "b", secretRef: "login" }];
  await box.write({ "workflows/read.yaml": hook, "web.yaml": manifest(core("ConfigMap", "web")) });
  await cloud.cluster("a", { workflows: { beforeCreate: ["read"] } });
  await cloud.cluster("b", { resources: [source("web")] });

  await box.ok(["reconcile", "--concurrency", "1"]);
  const calls = (await cloud.calls()).filter((call) => /^(auth|create) b/.test(call));
  assert.deepEqual(calls, ["auth b", "create b", "auth b"]);
  assert.deepEqual(await replaced.apiWrites(), []);
  assert.ok(await lives(box, pathOf(box, "configmaps", "web")));
});

Deno.test("what an entry once made outside its cluster is still tracked after a new create", async () => {
  await using box = await sandbox({ env: { DNS_TOKEN: "made-up-token" } });
  let record: string | undefined;
  await using dns = serve(async (request) => {
    if (request.method === "PUT") record = await request.text();
    if (request.method === "DELETE") record = undefined;
    return new Response(record, { status: record ? 200 : 404 });
  });
  const cloud = await fakeCloud(box);
  await usePlugin(box, "dns_record.ts");
  await box.write({ "web.yaml": manifest(core("ConfigMap", "web")) });
  const dnsRecord = { service: dns.url, host: "web.example.com", address: "192.0.2.1" };
  for (const entry of [{ name: "web", dnsRecord }, source("web")]) {
    await cloud.cluster("dev", { resources: [entry] });
    await box.ok(["reconcile"]);
  }
  await cloud.setStatus("dev", "NOT_FOUND");
  assert.match((await box.ok(["reconcile"])).stderr, /Resource web: orphaned.*dnsRecord/);
  assert.equal(record, "192.0.2.1");
  await usePlugin(box, "dns_record.ts", STRICT["hyve.yaml"]);
  await box.ok(["reconcile"]);
  assert.equal(record, undefined);
});

Deno.test("a declared param wins over an output of its name, in operations and hooks", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.inject("create", "echo HYVE_PARAM_NODES=1; echo HYVE_PARAM_ZONE=a");
  await box.write({ "workflows/note.yaml": workflow("note", "echo $HYVE_PARAM_NODES >seen") });
  for (const nodes of ["1", "5"]) {
    await cloud.cluster("dev", { params: { nodes }, workflows: { preReconcile: ["note"] } });
    await box.ok(["reconcile"]);
  }
  const { HYVE_PARAM_NODES, HYVE_PARAM_ZONE } = await cloud.env("scale", "dev");
  assert.deepEqual([HYVE_PARAM_NODES, HYVE_PARAM_ZONE, await box.read("seen")], ["5", "a", "5\n"]);
});

Deno.test("a renamed cluster is neither created again nor called deleted", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("old");
  await box.ok(["reconcile"]);
  await cloud.calls();
  await box.remove("clusters/old.yaml");
  const state = "cluster-state/new.state.yaml";
  await Deno.rename(box.path("cluster-state/old.state.yaml"), box.path(state));
  for (const spec of [{}, { delete: true }]) {
    await cloud.cluster("new", spec);
    assert.match((await box.fails(["reconcile"])).stderr, /metadata\.name from "old" to "new"/);
  }

  // The way on that the error gives.
  await box.remove(state);
  const { events } = await box.ok(["reconcile", "--json"]);
  assert.equal(events.find(({ type }) => type === "cluster.finished").outcome, "forgotten");
  assert.deepEqual(await cloud.calls(), ["status new", "status new", "status new"]);
});

Deno.test("a run holds only the clusters that it works on", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const go = join(box.root, "go");
  await cloud.inject(
    "create",
    `[ $HYVE_CLUSTER_NAME = b ] || { echo held >&2; until [ -e ${go} ]; do sleep 0.05; done; }`,
  );
  for (const name of ["a", "b"]) await cloud.cluster(name);
  const first = box.spawn(["reconcile", "a"]);
  await first.waitFor("held");

  await box.ok(["reconcile", "b"]);
  assert.match((await box.fails(["reconcile", "a"])).stderr, /holds the lock on cluster "a"/);
  await box.write({ [go]: "" });
  assert.equal((await first.result).code, 0, first.output);
  const creates = (await cloud.calls()).filter((call) => call.startsWith("create"));
  assert.deepEqual(creates, ["create a", "create b"]);
});
