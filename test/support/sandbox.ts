import { join } from "node:path";
import { unique } from "./helpers.ts";
import { type ApiRequest, type Plane, sharedPlane } from "./plane.ts";
import type { Json, RunOptions } from "./process.ts";
import { Workspace } from "./workspace.ts";

export interface SandboxOptions {
  /** The major version of the `helm` on PATH; 4 unless given. */
  helm?: 3 | 4;
  /** A private plane, in place of the shared one. */
  plane?: Plane;
  env?: Record<string, string | undefined>;
}

/** What hyve is given to reach the plane. */
export interface Credentials {
  plane: Plane;
  user: string;
  token: string;
  /** A file outside repository and HOME, with one context, `test`, in the sandbox's namespace. */
  kubeconfig: string;
}

const WRITES = ["create", "update", "patch", "delete", "deletecollection"];

/** A workspace with a user and a namespace of its own on a control plane, made at first need. */
export class Sandbox extends Workspace {
  /** The default namespace of hyve, `kubectl`, `helm` and `get`. */
  readonly namespace: string = unique("box");
  #credentials?: Promise<Credentials>;
  #auditStart = 0;

  constructor(root: string, private readonly plane?: Plane) {
    super(root);
  }

  credentials(): Promise<Credentials> {
    return this.#credentials ??= this.#connect();
  }

  /**
   * Writes `clusters/NAME.yaml` with this `spec`. With no `driver` in it, the cluster is the
   * sandbox's plane, through `plugin:kubeconfig`.
   */
  async cluster(name: string, spec: Json = {}, metadata: object = {}): Promise<void> {
    const access = spec.driver ? {} : {
      driver: { source: "plugin:kubeconfig" },
      params: { context: "test", path: (await this.credentials()).kubeconfig, ...spec.params },
    };
    await this.write({
      [`clusters/${name}.yaml`]: {
        apiVersion: "hyve.io/v1alpha1",
        kind: "ClusterDefinition",
        metadata: { name, ...metadata },
        spec: { ...access, ...spec, ...access },
      },
    });
  }

  /** Runs kubectl as someone other than hyve, and gives its standard output. It must succeed. */
  async kubectl(args: string[], options?: RunOptions): Promise<string> {
    const cache = join((await this.credentials()).plane.directory, "cache");
    return await this.#asAdministrator("kubectl", args, options, { KUBECACHEDIR: cache });
  }

  /** As `kubectl`, for the Helm on PATH. `helm3` is there too. */
  helm(args: string[], options?: RunOptions & { program?: "helm" | "helm3" }): Promise<string> {
    return this.#asAdministrator(options?.program ?? "helm", args, options);
  }

  /** A live object with its managed fields, or `null`. */
  async get(kind: string, name: string, namespace: string = this.namespace): Promise<Json> {
    const flags = ["--ignore-not-found", "--show-managed-fields", "-o", "json"];
    return JSON.parse(await this.kubectl(["get", kind, name, "-n", namespace, ...flags]) || "null");
  }

  /** One request as someone other than hyve; far cheaper than kubectl. See `Plane.api`. */
  async api(method: string, path: string, body?: unknown): Promise<Json> {
    return await (await this.credentials()).plane.api(method, path, body);
  }

  /** Every request made so far with this sandbox's credentials. */
  async apiRequests(): Promise<ApiRequest[]> {
    const { plane, user } = await this.credentials();
    return (await plane.requests(this.#auditStart)).filter((request) => request.user === user);
  }

  /** Those of `apiRequests` that write and are no dry run, as `VERB URI`. */
  async apiWrites(): Promise<string[]> {
    return (await this.apiRequests())
      .filter(({ verb, dryRun }) => WRITES.includes(verb) && !dryRun)
      .map(({ verb, uri }) => `${verb} ${uri}`);
  }

  async writesDuring(action: () => Promise<unknown>): Promise<string[]> {
    const { length } = await this.apiWrites();
    await action();
    return (await this.apiWrites()).slice(length);
  }

  async #asAdministrator(
    program: string,
    args: string[],
    options: RunOptions = {},
    variables: Record<string, string> = {},
  ): Promise<string> {
    await this.credentials();
    const env = { KUBECONFIG: join(this.root, "admin.kubeconfig"), ...variables, ...options.env };
    return (await this.run(program, args, { ...options, env })).stdout;
  }

  async #connect(): Promise<Credentials> {
    const plane = this.plane ?? await sharedPlane();
    this.#auditStart = await plane.auditPosition();
    await plane.api("POST", "/api/v1/namespaces", { metadata: { name: this.namespace } });
    const { user, token } = await plane.addUser(this.namespace);
    const kubeconfig = join(this.root, "kubeconfig");
    await this.write({
      [kubeconfig]: this.#kubeconfig(plane, token),
      [join(this.root, "admin.kubeconfig")]: this.#kubeconfig(plane, plane.token),
    });
    return { plane, user, token, kubeconfig };
  }

  #kubeconfig({ server, ca }: Plane, token: string): object {
    const name = "test";
    return {
      apiVersion: "v1",
      kind: "Config",
      "current-context": name,
      contexts: [{ name, context: { cluster: name, user: name, namespace: this.namespace } }],
      clusters: [{ name, cluster: { server, "certificate-authority-data": btoa(ca) } }],
      users: [{ name, user: { token } }],
    };
  }
}

export async function sandbox({ helm, plane, env }: SandboxOptions = {}): Promise<Sandbox> {
  const box = new Sandbox(await Deno.realPath(await Deno.makeTempDir()), plane);
  Object.assign(box.env, env);
  if (helm === 3) await Deno.symlink(`${box.env.HYVE_TOOLS}/dev/bin/helm3`, join(box.bin, "helm"));
  return box;
}
