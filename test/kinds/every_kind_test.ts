// What every kind must do, whether it is built in or a plugin.
import assert from "node:assert/strict";
import { join } from "node:path";
import { configMap, PROJECT, type Sandbox, sandbox } from "../support/mod.ts";
import { assertSettled, core, writeChart } from "./charts.ts";

const TOKEN = "canary-0f3b9d1c";
const SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: app}\nstringData:\n";

/** A thing that an entry named `app` makes, and a way to reach it behind Hyve's back. */
interface Subject extends Partial<AsyncDisposable> {
  entry: object;
  declared: string;
  read(): Promise<string | undefined>;
  edit(): Promise<unknown>;
  /** Writes that the API server does not see. */
  writes?: string[];
}

function inCluster(box: Sandbox, plural: string, declared: string, entry: object): Subject {
  const path = core(box, plural, "app");
  const absent = (error: Error): undefined => void assert.match(error.message, / 404 /);
  return {
    entry,
    declared,
    read: () => box.api("GET", path).then(({ data }) => data.TOKEN, absent),
    edit: () => box.api("PATCH", path, { data: { TOKEN: btoa("edited") } }),
  };
}

async function usePlugin(box: Sandbox, file: string): Promise<void> {
  await box.write({
    "hyve.yaml": { plugins: [`./plugins/${file}`] },
    [`plugins/${file}`]: await Deno.readTextFile(join(PROJECT, "fixtures/plugins", file)),
  });
}

async function helm(box: Sandbox): Promise<Subject> {
  await writeChart(box, "chart", { "templates/a.yaml": `${SECRET}  TOKEN: {{ .Values.token }}\n` });
  const entry = { helm: { chart: "./chart", values: { token: "${TOKEN}" } } };
  return inCluster(box, "secrets", btoa(TOKEN), entry);
}

const KINDS: Record<string, (box: Sandbox) => Subject | Promise<Subject>> = {
  async source(box) {
    await box.write({ "app.yaml": `${SECRET}  TOKEN: \${TOKEN}\n` });
    return inCluster(box, "secrets", btoa(TOKEN), { source: "./app.yaml", values: { A: "1" } });
  },
  secret: (box) => inCluster(box, "secrets", btoa(TOKEN), { secret: { keys: ["TOKEN"] } }),
  async kustomize(box) {
    await box.write({
      "app/kustomization.yaml": { resources: ["app.yaml"] },
      "app/app.yaml": `${SECRET}  TOKEN: ${TOKEN}\n`,
    });
    return inCluster(box, "secrets", btoa(TOKEN), { kustomize: { path: "./app" } });
  },
  "helm 3": helm,
  "helm 4": helm,
  async "a named resource"(box) {
    const spec = { manifest: configMap("app", { TOKEN: "public" }) };
    const resource = { apiVersion: "v1", kind: "Resource", metadata: { name: "app" }, spec };
    await box.write({ "resources/app.yaml": resource });
    return inCluster(box, "configmaps", "public", {});
  },
  async "a plugin's object kind"(box) {
    await usePlugin(box, "config_map.js");
    return inCluster(box, "configmaps", "public", { configMap: { data: { TOKEN: "public" } } });
  },
  async "a plugin's managed kind"(box) {
    await usePlugin(box, "dns_record.ts");
    let address: string | undefined;
    const writes: string[] = [];
    const server = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen() {} },
      async (request) => {
        const status = address === undefined && request.method !== "PUT" ? 404 : 200;
        if (request.method !== "GET") writes.push(request.method);
        if (request.method !== "GET") address = await request.text() || undefined;
        return new Response(address, { status });
      },
    );
    const service = `http://127.0.0.1:${server.addr.port}`;
    return {
      entry: { dnsRecord: { service, host: "app.example.com", address: "192.0.2.1" } },
      declared: "192.0.2.1",
      read: () => Promise.resolve(address),
      edit: () => Promise.resolve(address = "192.0.2.99"),
      writes,
      [Symbol.asyncDispose]: () => server.shutdown(),
    };
  },
};

for (const [kind, prepare] of Object.entries(KINDS)) {
  Deno.test(`${kind}: previews, settles, is repaired and removed, and prints no secret`, async () => {
    const env = { TOKEN, DNS_TOKEN: TOKEN };
    await using box = await sandbox({ helm: kind === "helm 3" ? 3 : 4, env });
    const subject = await prepare(box);
    await using _service = subject[Symbol.asyncDispose] && subject as AsyncDisposable;
    const declare = (more: object = {}): Promise<void> =>
      box.cluster("dev", { resources: [{ name: "app", ...subject.entry, ...more }] });
    let output = "";
    const reconcile = async (): Promise<void> => {
      output += (await box.ok(["reconcile", "--json"])).output;
    };
    const preview = async (): Promise<void> => {
      const look =
        async () => [await box.snapshot(), await box.apiWrites(), subject.writes?.length];
      const before = await look();
      const result = await box.hyve(["diff", "--detailed-exitcode"]);
      assert.equal(result.code, 2, result.output);
      assert.deepEqual(await look(), before);
      output += result.output;
    };

    await declare();
    await preview();
    await reconcile();
    assert.equal(await subject.read(), subject.declared);
    const writes = subject.writes?.length;
    await assertSettled(box);
    assert.equal(subject.writes?.length, writes);

    await subject.edit();
    await preview();
    await reconcile();
    assert.equal(await subject.read(), subject.declared);

    // The second removal is that of a run which was killed before it could save its state.
    const state = await box.read("cluster-state/dev.state.yaml");
    for (const round of [1, 2]) {
      await box.write({ "cluster-state/dev.state.yaml": state });
      await declare({ delete: true });
      if (round === 1) await preview();
      await reconcile();
      assert.equal(await subject.read(), undefined);
      assert.deepEqual((await box.state("dev")).appliedResources ?? {}, {});
    }
    for (const form of [TOKEN, btoa(TOKEN)]) assert.ok(!(output + state).includes(form), output);
  });
}
