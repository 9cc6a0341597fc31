// What is tracked and no longer wanted, and what may become of it. Nothing here reads or writes.
import type { ResourceEntry } from "../model/cluster.ts";
import {
  describeObject,
  FIELD_MANAGER,
  identity,
  isContainer,
  isCustom,
  isRecord,
  refOf,
} from "../model/objects.ts";
import type { ClusterState, Holding, TrackedObject } from "../model/state.ts";
import type { KubeObject, ObjectRef } from "../plugin/mod.ts";
import type { Declared } from "./declared.ts";
import { heldBy, isManaged, withHeld } from "./inventory.ts";

export const PRUNE_ANNOTATION = "hyve.io/prune";

/** What is tracked under one name and should go. */
export interface Leftover {
  name: string;
  cause: "delete" | "prune";
  /** False when its entry stays, and only some of what it held has to go. */
  whole: boolean;
  holdings: Holding[];
}

/** In the reverse of the order in which they were applied. */
export function leftoversOf(
  state: ClusterState,
  entries: readonly ResourceEntry[],
  declared: Declared,
): Leftover[] {
  const byName = new Map(entries.map((entry) => [entry.name, entry]));
  const orphans = Object.keys(state.appliedResources).filter((name) => !byName.has(name));
  return [...orphans, ...byName.keys()].reverse().flatMap((name): Leftover[] => {
    const [entry, held] = [byName.get(name), heldBy(state, name)];
    const replaced = held?.replaced ?? [];
    if (!entry || entry.delete) {
      const holdings = held ? [held, ...replaced] : [];
      return [{ name, cause: entry ? "delete" : "prune", whole: true, holdings }];
    }
    const objects = !held || isManaged(held)
      ? []
      : held.objects.filter((ref) => !declared.isOwn(name, ref));
    const holdings = [...objects.length > 0 ? [{ objects }] : [], ...replaced];
    return holdings.length > 0 ? [{ name, cause: "prune", whole: false, holdings }] : [];
  });
}

/** The state once some of a leftover's objects and managed holdings are no longer tracked. */
export function withoutTracking(
  state: ClusterState,
  { name, whole }: Leftover,
  dropped: ReadonlySet<TrackedObject | Holding>,
): ClusterState {
  const held = heldBy(state, name);
  if (!held) return state;
  const rest = <T extends Holding>(holding: T): T =>
    dropped.has(holding)
      ? { ...holding, id: undefined, receipt: undefined, helm: undefined, objects: [] }
      : { ...holding, objects: holding.objects.filter((object) => !dropped.has(object)) };
  const holdsSome = (holding: Holding): boolean => isManaged(holding) || holding.objects.length > 0;
  const replaced = (held.replaced ?? []).map(rest).filter(holdsSome);
  const record = { ...rest(held), replaced: replaced.length > 0 ? replaced : undefined };
  if (whole && !holdsSome(record) && !record.replaced) return withHeld(state, name, undefined);
  return dropped.size > 0 ? withHeld(state, name, record) : state;
}

/** The state with `heir` tracking an object that it needs and does not declare. */
export function withInherited(
  state: ClusterState,
  heir: string,
  object: TrackedObject,
): ClusterState {
  const held = heldBy(state, heir);
  if (!held) return state;
  const tracked = [held, ...held.replaced ?? []].flatMap(({ objects }) => objects);
  if (tracked.some((other) => identity(other) === identity(object))) return state;
  const more = isManaged(held)
    ? { replaced: [...held.replaced ?? [], { objects: [object] }] }
    : { objects: [object, ...held.objects] };
  return withHeld(state, heir, { ...held, ...more });
}

export type Fate =
  | { action: "delete" | "gone" }
  /** Another entry declares it, and so tracks it. */
  | { action: "share"; why: string }
  /** Not ours to delete, so it is no longer tracked. */
  | { action: "leave"; why: string }
  /** A Namespace or CRD that an entry cannot do without. That entry tracks it from now on. */
  | { action: "pass"; why: string; heir: string };

export function fateOf(
  tracked: TrackedObject,
  live: KubeObject | undefined,
  declared: Declared,
): Fate {
  const declarer = declared.declarer(tracked) ??
    (live && declared.declarer(refOf(live), String(live.metadata.uid)));
  if (declarer) return { action: "share", why: `resource "${declarer}" declares it` };
  if (!live) return { action: "gone" };
  if (tracked.uid !== undefined && tracked.uid !== live.metadata.uid) {
    return { action: "leave", why: "someone has deleted it and made another of that name" };
  }
  if (tracked.pending && !wasWritten(tracked, live)) {
    return { action: "leave", why: "Hyve never wrote to it" };
  }
  if (optsOut(live)) {
    return { action: "leave", why: `it has the annotation ${PRUNE_ANNOTATION}: disabled` };
  }
  const inside = declared.inside(refOf(live), crdKindOf(live));
  if (!inside) return { action: "delete" };
  const why = `resource "${inside.entry}" declares ${
    describeObject(inside.ref)
  }, which would go with it`;
  return { action: "pass", why, heir: inside.entry };
}

/** An object with no field but its name has no manager, and then only its being new tells. */
function wasWritten(
  { found }: TrackedObject,
  { metadata: { managedFields } }: KubeObject,
): boolean {
  const managers = (Array.isArray(managedFields) ? managedFields : []).filter(isRecord)
    .filter(({ subresource }) => !subresource).map(({ manager }) => manager);
  return managers.includes(FIELD_MANAGER) || (managers.length === 0 && !found);
}

export function optsOut({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[PRUNE_ANNOTATION] === "disabled";
}

/** The kind that a CRD defines. */
export function crdKindOf({ spec }: KubeObject): string | undefined {
  return isRecord(spec) && isRecord(spec.names) ? String(spec.names.kind) : undefined;
}

/**
 * Lower goes first. A custom resource's finalizer needs its operator, a volume waits for the pods
 * that use it, and a Namespace or CRD takes the rest with it.
 */
export function deletionRank(ref: ObjectRef): number {
  if (isContainer(ref)) return 4;
  if (ref.apiVersion === "v1" && ref.kind === "PersistentVolume") return 3;
  if (ref.apiVersion === "v1" && ref.kind === "PersistentVolumeClaim") return 2;
  return isCustom(ref) ? 0 : 1;
}
