import assert from "node:assert/strict";
import { join } from "node:path";
import type { Json, Sandbox } from "../support/mod.ts";

const PLURALS: Record<string, string> = {
  ConfigMap: "/api/v1/namespaces/NS/configmaps",
  Secret: "/api/v1/namespaces/NS/secrets",
  Service: "/api/v1/namespaces/NS/services",
  Deployment: "/apis/apps/v1/namespaces/NS/deployments",
  Job: "/apis/batch/v1/namespaces/NS/jobs",
};

/** The API path of a kind in the sandbox's namespace, or of one object of it. */
export function pathOf(box: Sandbox, kind: string, name?: string): string {
  return PLURALS[kind]!.replace("NS", box.namespace) + (name ? `/${name}` : "");
}

export function live(box: Sandbox, kind: string, name: string): Promise<Json> {
  return box.api("GET", pathOf(box, kind, name));
}

/** Edits an object as someone else. */
export function edit(
  box: Sandbox,
  kind: string,
  name: string,
  patch: object,
  manager = "kubectl-patch",
): Promise<Json> {
  return box.api("PATCH", `${pathOf(box, kind, name)}?fieldManager=${manager}`, patch);
}

export function core(kind: string, name: string, rest: Json = {}): Json {
  return { apiVersion: "v1", kind, ...rest, metadata: { name, ...rest.metadata } };
}

export function deployment(name: string, container: object = {}, spec: object = {}): Json {
  const labels = { app: name };
  const containers = [{ name: "app", image: "app:1", ...container }];
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
      ...spec,
    },
  };
}

export function job(name: string, image = "app:1", spec: object = {}): Json {
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "app", image }] } };
  return { apiVersion: "batch/v1", kind: "Job", metadata: { name }, spec: { template, ...spec } };
}

export function manifest(...objects: object[]): string {
  return objects.map((object) => `${JSON.stringify(object)}\n`).join("---\n");
}

/** Makes cluster `dev` hold these objects in one entry, `app`, with any further `entry` fields. */
export async function declare(box: Sandbox, objects: object[], entry: object = {}): Promise<void> {
  await box.write({ "app.yaml": manifest(...objects) });
  await box.cluster("dev", { resources: [{ name: "app", source: "./app.yaml", ...entry }] });
}

/** What a dry run would change. */
export async function planned(box: Sandbox, ...flags: string[]): Promise<Json[]> {
  const { events } = await box.ok(["diff", "--json", ...flags]);
  return events.filter(({ type }) => type === "resource.drifted").flatMap(({ changes }) => changes);
}

/** A run that checks everything afresh finds no drift and writes nothing. */
export async function assertSettled(box: Sandbox): Promise<void> {
  const writes = await box.writesDuring(async () => {
    const { events } = await box.ok(["reconcile", "--json", "--no-cache"]);
    assert.deepEqual(events.filter(({ type }) => type === "resource.drifted"), []);
  });
  assert.deepEqual(writes, []);
}

/** Rewrites parts of the kubeconfig that hyve is given. */
export async function useAccess(
  box: Sandbox,
  parts: { cluster?: Json; user?: Json },
): Promise<void> {
  const { kubeconfig } = await box.credentials();
  const config = await box.readYaml(kubeconfig);
  if (parts.cluster) config.clusters[0].cluster = parts.cluster;
  if (parts.user) config.users[0].user = parts.user;
  await box.write({ [kubeconfig]: config });
}

export interface Certificate {
  cert: string;
  key: string;
}

/** A self-signed certificate for 127.0.0.1, also left in `box.root` as tls.crt and tls.key. */
export async function certificate(box: Sandbox, subject = "/CN=test"): Promise<Certificate> {
  const [cert, key] = [join(box.root, "tls.crt"), join(box.root, "tls.key")];
  await box.run("openssl", [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"],
    ...["-subj", subject, "-addext", "subjectAltName=IP:127.0.0.1", "-days", "1"],
    ...["-out", cert, "-keyout", key],
  ]);
  return { cert: await box.read(cert), key: await box.read(key) };
}

/** Patches the objects labelled `hook: NAMESPACE`. While `patch` gives nothing, it is starting. */
export async function mutatingWebhook(
  box: Sandbox,
  operations: string[],
  patch: (dryRun: boolean, name: string) => object[] | undefined,
): Promise<AsyncDisposable> {
  const tls = await certificate(box);
  const options = { hostname: "127.0.0.1", port: 0, ...tls, onListen(): void {} };
  const server = Deno.serve(options, async (request) => {
    const { apiVersion, kind, request: { uid, dryRun, name } } = await request.json();
    const steps = patch(dryRun, name);
    if (!steps) return new Response("starting", { status: 503 });
    const encoded = btoa(JSON.stringify(steps));
    const response = { uid, allowed: true, patchType: "JSONPatch", patch: encoded };
    return Response.json({ apiVersion, kind, response });
  });
  const path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
  await box.api("POST", path, {
    metadata: { name: box.namespace },
    webhooks: [{
      name: "mirror.example.com",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { url: `https://127.0.0.1:${server.addr.port}/`, caBundle: btoa(tls.cert) },
      objectSelector: { matchLabels: { hook: box.namespace } },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["*"], operations }],
    }],
  });
  return {
    async [Symbol.asyncDispose](): Promise<void> {
      await box.api("DELETE", `${path}/${box.namespace}`);
      await server.shutdown();
    },
  };
}
