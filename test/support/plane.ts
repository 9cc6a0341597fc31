import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parse } from "yaml";
import { eventually, fromRunner, PROJECT, testPath, unique } from "./helpers.ts";
import { type Json, type Result, Running, succeeded } from "./process.ts";

/** A line of the API server's audit log. */
export interface ApiRequest {
  user: string;
  /** get, list, watch, create, update, patch, delete or deletecollection */
  verb: string;
  uri: string;
  code: number;
  dryRun: boolean;
  resource?: string;
  namespace?: string;
  name?: string;
}

const USERS = "test-users";

const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived", "ResponseStarted"],
  rules: [
    { level: "None", users: ["system:apiserver", "system:kube-controller-manager"] },
    { level: "Metadata" },
  ],
};

/** Runs an operation of the local module on the cluster whose files are in `directory`. */
export function runLocalModule(
  operation: string,
  directory: string,
  env: Record<string, string> = {},
): Promise<Result> {
  const marker = [...Deno.readDirSync(directory)].find(({ name }) => name.endsWith(".cluster"));
  const script = join(PROJECT, "plugins/modules/local", `${operation}.sh`);
  const variables = {
    PATH: testPath(),
    HYVE_CLUSTER_NAME: marker?.name.replace(/\.cluster$/, ""),
    HYVE_LOCAL_DIRECTORY: directory,
    ...env,
  };
  return succeeded(new Running("/bin/sh", [script], { env: variables }).result);
}

/** A real control plane with an audit log, made by the local module. */
export class Plane {
  /** `https://127.0.0.1:PORT` */
  server = "";
  /** The certificate authority, as PEM. */
  ca = "";
  /** The administrator's token. */
  token = "";

  constructor(readonly directory: string, private readonly flags: string[] = []) {}

  /** The path of the administrator's kubeconfig. */
  get kubeconfig(): string {
    return join(this.directory, "kubeconfig");
  }

  /** Starts whatever is not running. Address, credentials and data stay as they were. */
  async start(): Promise<void> {
    await Deno.mkdir(this.directory, { recursive: true });
    using lock = await Deno.open(join(this.directory, "plane.cluster"), {
      create: true,
      write: true,
    });
    await lock.lock(true);
    const { stdout } = await runLocalModule("status", this.directory);
    const active = stdout.includes("=ACTIVE");
    if (!active) await this.#create();
    const { clusters, users } = parse(await Deno.readTextFile(this.kubeconfig));
    this.server = clusters[0].cluster.server;
    this.ca = atob(clusters[0].cluster["certificate-authority-data"]);
    this.token = users[0].user.token;
    if (!active) await this.#admitUsers();
  }

  /** Kills the API server, until `start()`. */
  async stopApiServer(): Promise<void> {
    const pid = await Deno.readTextFile(join(this.directory, "kube-apiserver.pid"));
    Deno.kill(Number(pid), "SIGKILL");
    await eventually(() => assert.rejects(this.api("GET", "/version")));
  }

  /** One request as the administrator. PATCH is a merge patch. Throws unless the reply is 2xx. */
  async api(method: string, path: string, body?: unknown): Promise<Json> {
    using client = Deno.createHttpClient({ caCerts: [this.ca] });
    return await this.request(client, method, path, body);
  }

  /** The same on the caller's connection, since a TLS handshake costs more than the request. */
  async request(
    client: Deno.HttpClient,
    method: string,
    path: string,
    body?: unknown,
  ): Promise<Json> {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const response = await fetch(this.server + path, {
      client,
      method,
      headers: { authorization: `Bearer ${this.token}`, "content-type": type },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  }

  /** A new cluster administrator, whose requests the audit log tells from everyone else's. */
  async addUser(name: string): Promise<{ user: string; token: string }> {
    const accounts = `/api/v1/namespaces/${USERS}/serviceaccounts`;
    await this.api("POST", accounts, { metadata: { name } });
    const { status } = await this.api("POST", `${accounts}/${name}/token`, {
      spec: { expirationSeconds: 86_400 },
    });
    return { user: `system:serviceaccount:${USERS}:${name}`, token: status.token };
  }

  /** The present end of the audit log, for `requests`. */
  async auditPosition(): Promise<number> {
    return (await Deno.stat(join(this.directory, "audit.log"))).size;
  }

  /** Every finished request since `position`, but for the control plane's own. */
  async requests(position = 0): Promise<ApiRequest[]> {
    // The server logs a request after it replies, so read up to a request made after all others.
    const marker = `/version?marker=${unique()}`;
    await this.api("GET", marker);
    return await eventually(async () => {
      const requests = await this.#readAuditLog(position);
      const end = requests.findIndex(({ uri }) => uri === marker);
      return end < 0 ? null : requests.slice(0, end);
    });
  }

  async #readAuditLog(start: number): Promise<ApiRequest[]> {
    const input = createReadStream(join(this.directory, "audit.log"), { start });
    const requests: ApiRequest[] = [];
    for await (const line of createInterface({ input })) {
      // The first and the last line may be cut.
      if (!line.startsWith('{"kind":"Event"') || !line.endsWith("}")) continue;
      const { user, verb, requestURI: uri, responseStatus, objectRef = {} } = JSON.parse(line);
      const { resource, namespace, name } = objectRef;
      const [code, dryRun] = [responseStatus?.code, /[?&]dryRun=/.test(uri)];
      requests.push({ user: user.username, verb, uri, code, dryRun, resource, namespace, name });
    }
    return requests;
  }

  async #create(): Promise<void> {
    await Deno.writeTextFile(join(this.directory, "audit.json"), JSON.stringify(AUDIT_POLICY));
    const flags = [
      "--audit-policy-file=audit.json",
      "--audit-log-path=audit.log",
      "--audit-log-maxsize=100000",
      ...this.flags,
    ];
    await runLocalModule("create", this.directory, { HYVE_PARAM_APISERVER_FLAGS: flags.join(" ") });
  }

  async #admitUsers(): Promise<void> {
    const { items } = await this.api("GET", "/api/v1/namespaces");
    if (items.some(({ metadata }: Json) => metadata.name === USERS)) return;
    await this.api("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
      metadata: { name: USERS },
      roleRef: { kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "Group", name: `system:serviceaccounts:${USERS}` }],
    });
    await this.api("POST", "/api/v1/namespaces", { metadata: { name: USERS } });
  }
}

let shared: Promise<Plane> | undefined;

/** The plane of the whole test run. The first test that asks starts it; the runner removes it. */
export function sharedPlane(): Promise<Plane> {
  return shared ??= (async () => {
    const plane = new Plane(fromRunner("HYVE_TEST_PLANE"));
    await plane.start();
    return plane;
  })();
}

/** A plane for one test. `flags` are kube-apiserver's, and hold no spaces. */
export async function startPlane(
  { flags }: { flags?: string[] } = {},
): Promise<Plane & AsyncDisposable> {
  const plane = new Plane(await Deno.makeTempDir({ prefix: "plane-" }), flags);
  const remove = async (): Promise<void> => void await runLocalModule("delete", plane.directory);
  try {
    await plane.start();
  } catch (error) {
    await remove();
    throw error;
  }
  return Object.assign(plane, { [Symbol.asyncDispose]: remove });
}

/** A private plane that the tests of one file share. The first that asks starts it. */
export function planeOfThisFile(): () => Promise<Plane> {
  let started: ReturnType<typeof startPlane> | undefined;
  Deno.test.afterAll(async () => await (await started)?.[Symbol.asyncDispose]());
  return () => started ??= startPlane();
}
