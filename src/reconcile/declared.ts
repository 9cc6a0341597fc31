import { HyveError } from "../model/errors.ts";
import { canonicalJson } from "../model/hash.ts";
import {
  describeObject,
  groupOf,
  identity,
  isContainer,
  isCrd,
  isNamespace,
  refOf,
} from "../model/objects.ts";
import type { Holding } from "../model/state.ts";
import type { KubeObject, ObjectRef } from "../plugin/mod.ts";
import type { Observation } from "./observe.ts";

/** Whether deleting `container`, a Namespace or a CRD, would take `object` with it. */
export function contains(container: ObjectRef, object: ObjectRef, crdKind?: string): boolean {
  if (isNamespace(container)) return object.namespace === container.name;
  if (!isCrd(container) || crdKind !== object.kind) return false;
  return container.name.slice(container.name.indexOf(".") + 1) === groupOf(object.apiVersion);
}

/** All that a cluster's entries declare, which is what nothing may delete. */
export class Declared {
  readonly #objects = new Map<string, { entry: string; object: KubeObject }>();
  readonly #pairs = new Set<string>();
  readonly #uids = new Map<string, string>();
  readonly #brought = new Map<string, string>();
  readonly #managed = new Map<string, string>();

  /** Throws if two entries want different things of one object. */
  constructor(observations: readonly Observation[]) {
    for (const { entry, objects, uids, plan } of observations) {
      for (const object of objects) this.#addObject(entry.name, object, uids);
      if (!plan) continue;
      for (const crd of plan.crds ?? []) this.#brought.set(identity(refOf(crd)), entry.name);
      const other = this.#managed.getOrInsert(`${entry.kind} ${plan.id}`, entry.name);
      if (other !== entry.name) throw conflict(other, entry.name, `${entry.kind} "${plan.id}"`);
    }
  }

  /** The entry that declares it. The UID tells an object that two API groups both serve. */
  declarer(ref: ObjectRef, uid?: string): string | undefined {
    const key = identity(ref);
    return this.#objects.get(key)?.entry ?? this.#uids.get(uid ?? "") ?? this.#brought.get(key);
  }

  isOwn(entry: string, ref: ObjectRef): boolean {
    return this.#pairs.has(`${entry} ${identity(ref)}`);
  }

  /** The entry that declares what a managed kind's holding names. */
  manager({ kind, id }: Holding): string | undefined {
    return this.#managed.get(`${kind} ${id}`);
  }

  /** A declared object that would go with this Namespace or CRD. */
  inside(container: ObjectRef, crdKind?: string): { entry: string; ref: ObjectRef } | undefined {
    if (!isContainer(container)) return undefined;
    return this.#objects.values()
      .map(({ entry, object }) => ({ entry, ref: refOf(object) }))
      .find(({ ref }) => contains(container, ref, crdKind));
  }

  #addObject(entry: string, object: KubeObject, uids: Observation["uids"]): void {
    const key = identity(refOf(object));
    this.#pairs.add(`${entry} ${key}`);
    const uid = uids.get(key);
    if (uid) this.#uids.set(uid, entry);
    const first = this.#objects.getOrInsert(key, { entry, object });
    if (first.object === object || canonicalJson(first.object) === canonicalJson(object)) return;
    throw conflict(first.entry, entry, `${describeObject(refOf(object))}, with different content`);
  }
}

function conflict(one: string, other: string, what: string): HyveError {
  const who = one === other
    ? `Resource "${one}" twice declares`
    : `Resources "${one}" and "${other}" both declare`;
  return new HyveError(`${who} ${what}`, { hint: "Keep one of the two, or make them the same." });
}
