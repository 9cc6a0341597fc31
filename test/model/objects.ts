// The few objects that a history plays with. Each has a short key, and names of its history's own.
import { type Json, widgetCrd } from "../support/mod.ts";

/** Those that entries declare, in an order in which they can be applied. */
export const KEYS = ["space", "crd", "one", "two", "data", "inner", "widget"];

/** The Namespace or CRD whose deletion takes an object with it. */
export const CONTAINER_OF: Record<string, string | undefined> = {
  "inner": "space",
  "their-data": "space",
  "widget": "crd",
  "their-widget": "crd",
};

/** The `version` label of whatever someone else has made, until Hyve writes to it. */
export const THEIRS = "theirs";

export const PRUNE = "hyve.io/prune";
export const POLICY = "helm.sh/resource-policy";

export function isContainer(key: string): boolean {
  return key === "space" || key === "crd";
}

/** For an object, or a reference to one in an event or the state. */
export function keyOf({ kind, metadata, name = metadata.name }: Json): string {
  return { Namespace: "space", CustomResourceDefinition: "crd" }[kind as string] ?? name;
}

export class Objects {
  readonly group: string;

  /** `home` is the history's default namespace, which is never deleted. */
  constructor(readonly home: string) {
    this.group = `${home}.example.com`;
  }

  object(key: string, version = "", annotations?: object): Json {
    const { metadata, ...rest } = this.#shape(key);
    const labels = { history: this.home, version };
    return { ...rest, metadata: { ...metadata, labels, annotations } };
  }

  /** The API path of the key's kind, in one namespace or in all. */
  collection(key: string, namespace?: string): string {
    const { apiVersion, kind } = this.#shape(key);
    const root = apiVersion === "v1" ? "/api" : "/apis";
    const scope = namespace ? `/namespaces/${namespace}` : "";
    return `${root}/${apiVersion}${scope}/${kind.toLowerCase()}s`;
  }

  path(key: string): string {
    const { namespace, name } = this.#shape(key).metadata;
    return `${this.collection(key, namespace)}/${name}`;
  }

  /** As Hyve's messages name it. */
  describe(key: string): string {
    const { kind, metadata: { namespace, name } } = this.#shape(key);
    return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
  }

  #shape(key: string): Json {
    const space = `${this.home}-space`;
    if (key === "crd") return widgetCrd(this.group);
    if (key === "space") return { apiVersion: "v1", kind: "Namespace", metadata: { name: space } };
    const metadata = { name: key, namespace: CONTAINER_OF[key] === "space" ? space : this.home };
    if (key.endsWith("widget")) {
      return { apiVersion: `${this.group}/v1`, kind: "Widget", metadata, spec: { size: "1" } };
    }
    if (!key.endsWith("data")) return { apiVersion: "v1", kind: "ConfigMap", metadata };
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    return { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec };
  }
}
