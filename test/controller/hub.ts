// A control plane with Hyve installed, and controllers that hold only the RBAC that Hyve ships.
import assert from "node:assert/strict";
import { join } from "node:path";
import {
  eventually,
  type Json,
  type Plane,
  planeOfThisFile,
  type Running,
  type Sandbox,
  sandbox,
  unique,
} from "../support/mod.ts";

export const HOME = "hyve-system";
export const LEASE = `/apis/coordination.k8s.io/v1/namespaces/${HOME}/leases/hyve-controller`;
export const CONTROLLER_IMAGE = "hyve.test/hyve:1";

const GROUP = "/apis/hyve.io/v1alpha1";
const installed = new WeakSet<Plane>();

/** `ref` is `namespace/name`, or a name in the controller's namespace. */
export function pathTo(kind: string, ref: string): string {
  const [name, namespace = HOME] = ref.split("/").reverse();
  return `${GROUP}/namespaces/${namespace}/${kind.toLowerCase()}s/${name}`;
}

export function readyOf(object: Json): Json {
  return object.status?.conditions?.find(({ type }: Json) => type === "Ready");
}

/** One test's use of the plane. Its objects and controllers go with it. */
export class Hub implements AsyncDisposable {
  readonly #controllers: Running[] = [];

  constructor(readonly box: Sandbox, readonly plane: Plane) {}

  /** What the controllers have printed. */
  get log(): string {
    return this.#controllers.map(({ output }) => output).join("\n");
  }

  async start(flags: string[] = [], env: Record<string, string> = {}): Promise<Running> {
    const kubeconfig = await this.kubeconfigOf(`${HOME}/hyve-controller`);
    const args = ["controller", "run", "--kubeconfig", kubeconfig, ...flags];
    const controller = this.box.spawn(args, { env });
    this.#controllers.push(controller);
    await controller.waitFor(/Leading as|Standing by/);
    return controller;
  }

  /** The path of a kubeconfig for the service account `namespace/name`. */
  async kubeconfigOf(account: string): Promise<string> {
    const [namespace, name] = account.split("/");
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    const { status } = await this.plane.api("POST", path, { spec: {} });
    const file = join(this.box.root, `${unique()}.kubeconfig`);
    await this.box.write({ [file]: kubeconfigFor(this.plane, { token: status.token }) });
    return file;
  }

  async namespace(labels: Record<string, string> = {}): Promise<string> {
    const name = unique("org");
    await this.plane.api("POST", "/api/v1/namespaces", { metadata: { name, labels } });
    return name;
  }

  create(kind: string, ref: string, spec: object, metadata: object = {}): Promise<Json> {
    const [collection, name] = pathTo(kind, ref).split(/\/(?=[^/]*$)/);
    const object = { apiVersion: "hyve.io/v1alpha1", kind, metadata: { name, ...metadata }, spec };
    return this.plane.api("POST", collection!, object);
  }

  define(ref: string, spec: object, metadata?: object): Promise<Json> {
    return this.create("ClusterDefinition", ref, spec, metadata);
  }

  get(ref: string): Promise<Json> {
    return this.plane.api("GET", pathTo("ClusterDefinition", ref));
  }

  patch(ref: string, patch: object): Promise<Json> {
    return this.plane.api("PATCH", pathTo("ClusterDefinition", ref), patch);
  }

  delete(ref: string): Promise<Json> {
    return this.plane.api("DELETE", pathTo("ClusterDefinition", ref));
  }

  /** Creates the HyveConfig or patches it, and with a controller running, waits for its verdict. */
  async configure(spec: object): Promise<Json> {
    const path = pathTo("HyveConfig", "hyve-config");
    await this.plane.api("PATCH", path, { spec })
      .catch(() => this.create("HyveConfig", "hyve-config", spec));
    if (this.#controllers.length === 0) return undefined;
    return await eventually(async () => {
      const { metadata, status } = await this.plane.api("GET", path);
      return status?.observedGeneration === metadata.generation && readyOf({ status });
    });
  }

  async environment(namespace: string, stringData: Record<string, string>): Promise<void> {
    const [secrets, name] = [`/api/v1/namespaces/${namespace}/secrets`, "hyve-cli-secrets"];
    await this.plane.api("PATCH", `${secrets}/${name}`, { stringData })
      .catch(() => this.plane.api("POST", secrets, { metadata: { name }, stringData }));
  }

  /** The object, once its Ready condition has this reason and message at its latest generation. */
  until(ref: string, reason: string, message = /^/): Promise<Json> {
    return this.#eventually(async () => {
      const object = await this.get(ref);
      const ready = readyOf(object);
      const fits = ready?.reason === reason && message.test(ready.message) &&
        ready.observedGeneration === object.metadata.generation;
      assert(fits, `${ref} is not ${reason} with ${message}: ${JSON.stringify(ready)}`);
      return object;
    });
  }

  ready(ref: string): Promise<Json> {
    return this.until(ref, "Reconciled");
  }

  gone(ref: string): Promise<void> {
    return this.#eventually(() => assert.rejects(this.get(ref), /: 404 /, `${ref} is still there`));
  }

  /** As `Reason: message`. */
  async events(ref: string): Promise<string[]> {
    const [name, namespace = HOME] = ref.split("/").reverse();
    const path = `/api/v1/namespaces/${namespace}/events?fieldSelector=involvedObject.name=${name}`;
    const { items } = await this.plane.api("GET", path);
    return items.map(({ reason, message }: Json) => `${reason}: ${message}`);
  }

  /** Commits `files` to `git.test/org/REPOSITORY`, a directory, and moves the tag there. */
  async publish(
    repository: string,
    files: Record<string, string | object>,
    tag = "v1.0.0",
  ): Promise<string> {
    const cwd = join(this.box.root, "git/org", `${repository}.git`);
    await this.box.write({
      [join(this.box.home, ".gitconfig")]:
        `[url "file://${this.box.root}/git/"]\n  insteadOf = https://git.test/\n`,
      ...Object.fromEntries(Object.entries(files).map(([name, text]) => [join(cwd, name), text])),
    });
    const script = `git init -q && git add -A && git commit -qm files && git tag -f ${tag}`;
    await this.box.run("sh", ["-c", script], { cwd });
    return `git.test/org/${repository}`;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.box[Symbol.asyncDispose]();
    const { items } = await this.plane.api("GET", `${GROUP}/clusterdefinitions`);
    const refs = items.map(({ metadata }: Json) => `${metadata.namespace}/${metadata.name}`);
    const leftovers = ["hyveconfigs", "profiles", "workflows", "resources", "templates"]
      .map((plural) => `${GROUP}/namespaces/${HOME}/${plural}`);
    const secret = `/api/v1/namespaces/${HOME}/secrets/hyve-cli-secrets`;
    await Promise.allSettled([
      ...refs.map((ref: string) =>
        this.patch(ref, { metadata: { finalizers: null } }).then(() => this.delete(ref))
      ),
      ...[...leftovers, secret, LEASE].map((path) => this.plane.api("DELETE", path)),
    ]);
  }

  #eventually<T>(check: () => Promise<T>): Promise<NonNullable<T>> {
    return eventually(check).catch((error: Error) => {
      throw new Error(`${error.message}\nThe controller said:\n${this.log.slice(-6000)}`);
    });
  }
}

export function kubeconfigFor(plane: Plane, user: object, cluster: object = {}): object {
  const address = { server: plane.server, "certificate-authority-data": btoa(plane.ca) };
  return {
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters: [{ name: "a", cluster: { ...address, ...cluster } }],
    users: [{ name: "a", user }],
  };
}

export async function openHub(plane: Plane): Promise<Hub> {
  const box = await sandbox({ plane });
  if (!installed.has(plane)) {
    const { stdout } = await box.ok(["controller", "manifests", "--image", CONTROLLER_IMAGE]);
    // Most tests run the controller as a process, which the Deployment's pods would race.
    const stdin = stdout.replace("replicas: 2", "replicas: 0");
    await box.kubectl(["apply", "--namespace", HOME, "-f", "-"], { stdin });
    await box.kubectl(["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"]);
    installed.add(plane);
  }
  return new Hub(box, plane);
}

/** A controller acts in every namespace, so each test file has a plane, which its tests share. */
export function hubsOfThisFile(): () => Promise<Hub> {
  const plane = planeOfThisFile();
  return async () => await openHub(await plane());
}
