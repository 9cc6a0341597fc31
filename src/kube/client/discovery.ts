import { HyveError } from "../../model/errors.ts";
import { groupOf } from "../../model/objects.ts";
import type { ObjectRef } from "../../plugin/mod.ts";
import { hasCode } from "./api_error.ts";
import { type KubeClient, notKubernetes } from "./client.ts";
import { at, listAt } from "../json.ts";
import { groupVersionPath, type Resource } from "./paths.ts";

export type Type = Pick<ObjectRef, "apiVersion" | "kind">;

/** Asks only about the group versions in use, once each. */
export class Discovery {
  readonly #kinds = new Map<string, Promise<Resource[]>>();
  #groups: Promise<unknown[]> | undefined;

  constructor(private readonly client: KubeClient) {}

  /** `undefined` when the kind is not served under this version. */
  async resource({ apiVersion, kind }: Type): Promise<Resource | undefined> {
    let kinds = this.#kinds.get(apiVersion);
    if (!kinds) {
      this.#kinds.set(apiVersion, kinds = this.#fetch(apiVersion));
      kinds.catch(() => this.#kinds.delete(apiVersion));
    }
    return (await kinds).find((resource) => resource.kind === kind);
  }

  /** The kind under this version, or else under the one that the server prefers. */
  async anyVersion(type: Type): Promise<Resource | undefined> {
    const exact = await this.resource(type);
    if (exact) return exact;
    for (const apiVersion of await this.#versions(groupOf(type.apiVersion))) {
      const other = await this.resource({ apiVersion, kind: type.kind });
      if (other) return other;
    }
    return undefined;
  }

  /** Drops what was learnt, of one version or of all: a CRD may have come or gone. */
  forget(apiVersion?: string): void {
    this.#groups = undefined;
    for (const known of this.#kinds.keys()) {
      // A group without a dot is built in, and no CRD can change it.
      if (apiVersion ? known === apiVersion : known.includes(".")) this.#kinds.delete(known);
    }
  }

  async #fetch(apiVersion: string): Promise<Resource[]> {
    const path = groupVersionPath(apiVersion);
    let reply: { kind?: string; resources?: { name: string; kind: string; namespaced: boolean }[] };
    try {
      reply = await this.client.request("GET", path);
    } catch (error) {
      if (!hasCode(error, 404) || apiVersion === "v1") throw error;
      // A gateway says 404 too, so the server's own list of groups has to agree.
      this.#groups = undefined;
      if (!(await this.#versions(groupOf(apiVersion))).includes(apiVersion)) return [];
      reply = await this.client.request("GET", path); // Its CRD may have arrived in between.
    }
    if (reply.kind !== "APIResourceList") throw notKubernetes("GET", path);
    return (reply.resources ?? [])
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  }

  async #versions(group: string): Promise<string[]> {
    if (group === "") return ["v1"];
    this.#groups ??= this.client.request("GET", "/apis").then((reply) => {
      if (reply.kind !== "APIGroupList") throw notKubernetes("GET", "/apis");
      return listAt(reply, "groups");
    }).catch((error: unknown) => {
      this.#groups = undefined;
      throw error;
    });
    const found = (await this.#groups).find((item) => at(item, "name") === group);
    return listAt(found, "versions").map((version) => String(at(version, "groupVersion")));
  }
}

/** The error for a kind that `resource` did not find. */
export async function notServed(discovery: Discovery, type: Type): Promise<HyveError> {
  const other = await discovery.anyVersion(type);
  return new HyveError(`the cluster does not serve kind ${type.kind} in ${type.apiVersion}`, {
    code: "kind-not-served",
    hint: other
      ? `It serves that kind in ${other.apiVersion}.`
      : "Check apiVersion and kind. Its CRD must be in this or an earlier entry.",
  });
}
