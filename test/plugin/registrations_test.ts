import assert from "node:assert/strict";
import { sandbox } from "../support/mod.ts";
import { configMapData, fixture, serve, usePlugin } from "./support.ts";

const DNS_TOKEN = "made-up-dns-token";

/** The service behind the dnsRecord kind. */
function dnsService() {
  const state = { records: new Map<string, string>(), writes: [] as string[], down: false };
  const server = serve(async (request) => {
    const authorization = request.headers.get("authorization");
    if (state.down || authorization !== `Bearer ${DNS_TOKEN}`) {
      return new Response(`cannot serve ${authorization}`, { status: 503 });
    }
    const host = request.url.split("/").at(-1)!;
    if (request.method !== "GET") state.writes.push(`${request.method} ${host}`);
    if (request.method === "PUT") state.records.set(host, await request.text());
    const address = state.records.get(host);
    if (request.method === "DELETE") state.records.delete(host);
    return new Response(address, { status: address === undefined ? 404 : 200 });
  });
  return Object.assign(state, server);
}

Deno.test("an object kind is applied and repaired, and stays tracked when its plugin is gone", async () => {
  await using box = await sandbox();
  const config = {
    plugins: ["./plugins/config_map.ts"],
    reconcile: { strictResourceDelete: true },
  };
  await box.write({ "plugins/config_map.ts": await fixture("config_map.js"), "hyve.yaml": config });
  await box.cluster("dev", { resources: [{ name: "flags", configMap: { data: { a: "b" } } }] });
  await box.ok(["reconcile"]);
  assert.deepEqual(await configMapData(box, "flags"), { a: "b" });

  await box.kubectl(["patch", "configmap", "flags", "-p", `{"data": {"a": "edited"}}`]);
  assert.match((await box.ok(["reconcile"])).stdout, /live drift/);
  assert.deepEqual(await configMapData(box, "flags"), { a: "b" });

  const state = await box.state("dev");
  await box.write({ "hyve.yaml": { ...config, plugins: [] } });
  assert.match((await box.fails(["reconcile"])).stderr, /configMap/);
  assert.deepEqual(await box.state("dev"), state);
  assert.deepEqual(await configMapData(box, "flags"), { a: "b" });

  await box.write({ "hyve.yaml": config });
  await box.cluster("dev", { resources: [{ name: "flags", configMap: { data: "a" } }] });
  assert.match((await box.fails(["reconcile"])).stderr, /clusters\/dev.yaml:\d+:\d+.*data/s);
});

Deno.test("a managed kind plans without writing, then applies, settles and repairs", async () => {
  await using dns = dnsService();
  await using box = await sandbox({ env: { DNS_TOKEN } });
  await usePlugin(box, "dns_record.ts");
  const dnsRecord = { service: dns.url, host: "www.example.com", address: "192.0.2.1" };
  await box.cluster("dev", { resources: [{ name: "www", dnsRecord }] });

  const files = await box.snapshot();
  const plan = await box.hyve(["diff", "--detailed-exitcode"]);
  assert.equal(plan.code, 2, plan.output);
  assert.match(plan.stdout, /Record www.example.com/);
  assert.deepEqual([dns.writes, await box.snapshot()], [[], files]);

  await box.ok(["reconcile"]);
  const settled = await box.snapshot();
  await box.ok(["reconcile"]);
  assert.deepEqual([dns.writes, await box.snapshot()], [["PUT www.example.com"], settled]);

  dns.records.set("www.example.com", "192.0.2.99");
  assert.match((await box.ok(["diff"])).stdout, /live drift.*192.0.2.99.*192.0.2.1/s);
  assert.equal(dns.records.get("www.example.com"), "192.0.2.99");
  await box.ok(["reconcile"]);
  assert.equal(dns.records.get("www.example.com"), "192.0.2.1");

  dns.down = true;
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /dns-record/);
  assert.match(stderr, /gave status 503.*cannot serve Bearer/s);
  assert.doesNotMatch(stderr, new RegExp(DNS_TOKEN));
});

Deno.test("a managed kind removes an orphan from its receipt, which waits for a missing plugin", async () => {
  await using dns = dnsService();
  await using box = await sandbox({ env: { DNS_TOKEN } });
  const strict = { reconcile: { strictResourceDelete: true } };
  await usePlugin(box, "dns_record.ts", strict);
  const declare = (host: string): Promise<void> =>
    box.cluster("dev", {
      resources: [{ name: "www", dnsRecord: { service: dns.url, host, address: "192.0.2.1" } }],
    });
  await declare("old.example.com");
  await box.ok(["reconcile"]);
  await declare("new.example.com");
  await box.ok(["reconcile"]);
  assert.deepEqual([...dns.records.keys()], ["new.example.com"]);

  await box.cluster("dev", { resources: [] });
  await box.ok(["reconcile", "--dry-run"]);
  await box.write({ "hyve.yaml": strict });
  assert.match((await box.fails(["reconcile"])).stderr, /dnsRecord/);
  assert.deepEqual([...dns.records.keys()], ["new.example.com"]);
  assert.ok((await box.state("dev")).appliedResources.www);

  await usePlugin(box, "dns_record.ts", strict);
  await box.ok(["reconcile"]);
  assert.equal(dns.records.size, 0);
  assert.equal((await box.state("dev")).appliedResources?.www, undefined);
});

Deno.test("a module in TypeScript takes a cluster through its whole life", async () => {
  await using box = await sandbox();
  const kubeconfig = await box.read((await box.credentials()).kubeconfig);
  let lease: { size: string } | undefined;
  await using pool = serve(async (request) => {
    if (request.method === "PUT") lease = await request.json();
    if (request.method === "DELETE") lease = undefined;
    return Response.json({ id: "lease-7", kubeconfig, ...lease }, { status: lease ? 200 : 404 });
  });
  await usePlugin(box, "pool.ts");
  const define = (size: string, more: object = {}): Promise<void> =>
    box.cluster("dev", {
      driver: { source: "plugin:pool" },
      params: { service: pool.url, size },
      resources: [{ name: "key", secret: { keys: ["HOME"] } }],
      ...more,
    });

  await define("small");
  await box.ok(["diff"]);
  assert.equal(lease, undefined);
  await box.ok(["reconcile"]);
  assert.equal((await box.state("dev")).driverOutputs.HYVE_LEASE_ID, "lease-7");
  assert.ok(await box.api("GET", `/api/v1/namespaces/${box.namespace}/secrets/key`));
  await define("large");
  await box.ok(["reconcile"]);
  assert.deepEqual(lease, { size: "large" });
  await define("large", { delete: true });
  await box.ok(["reconcile"]);
  assert.deepEqual([lease, box.exists("clusters/dev.yaml")], [undefined, false]);
});

Deno.test("a runner adds a form of operation file", async () => {
  await using box = await sandbox();
  await usePlugin(box, "bash_runner.ts");
  await box.write({
    "m/module.yaml": { kind: "Module" },
    "m/status.bash": `states=(NOT_FOUND active)\necho "HYVE_CLUSTER_STATUS=\${states[1]^^}"\n`,
  });
  await box.cluster("dev", { driver: { source: "./m" } });
  const { events } = await box.ok(["reconcile", "--json"]);
  assert.equal(events.find(({ type }) => type === "cluster.status").status, "ACTIVE");
});
