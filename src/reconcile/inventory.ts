// What an entry holds, and how that is recorded around an apply. Nothing here reads or writes.
import { sameHash } from "../model/hash.ts";
import { identity, refOf } from "../model/objects.ts";
import type { AppliedResource, ClusterState, Holding, TrackedObject } from "../model/state.ts";
import type { Json, KubeObject } from "../plugin/mod.ts";
import type { DriftReason } from "../report/events.ts";
import type { Observation } from "./observe.ts";

export function heldBy(
  { appliedResources }: ClusterState,
  name: string,
): AppliedResource | undefined {
  return Object.hasOwn(appliedResources, name) ? appliedResources[name] : undefined;
}

export function withHeld(state: ClusterState, name: string, held?: AppliedResource): ClusterState {
  if (held === heldBy(state, name)) return state;
  if (held) return { ...state, appliedResources: { ...state.appliedResources, [name]: held } };
  const { [name]: _, ...appliedResources } = state.appliedResources;
  return { ...state, appliedResources };
}

export function isManaged({ receipt }: Holding): boolean {
  return receipt !== undefined;
}

/** Why the entry has to be applied, if it has. */
export function driftReason(
  seen: Observation,
  held: AppliedResource | undefined,
): DriftReason | undefined {
  if (!held || !continues(held, seen)) return "config changed";
  const tracked = trackedBy(held, seen);
  const keys = seen.objects.map((object) => identity(refOf(object)));
  // Someone else deleted it, and perhaps made another in its place.
  const replaced = !seen.plan && keys.some((key) => {
    const uid = tracked.get(key)?.uid;
    return uid !== undefined && uid !== seen.uids.get(key);
  });
  const configChanged = !sameHash(held.sourceSHA256, seen.hash) || seen.plan?.configChanged ||
    (!seen.plan && keys.some((key) => !tracked.has(key)));
  if (!configChanged) {
    return seen.changes.length > 0 || replaced || held.unfinished ? "live drift" : undefined;
  }
  // The changes hold both kinds, and only another's hand on a field tells them apart.
  const edited = seen.changes.some(({ action, fields = [], apiVersion = "", ...ref }) =>
    action === "create"
      ? tracked.get(identity({ apiVersion, ...ref }))?.uid !== undefined
      : fields.some(({ manager }) => manager !== undefined && manager !== seen.entry.kind)
  );
  return replaced || edited ? "config changed + live drift" : "config changed";
}

/** Saved before the cluster is touched, so that whatever the apply makes is already tracked. */
export function intended(seen: Observation, held: AppliedResource | undefined): AppliedResource {
  const { entry, plan } = seen;
  const kept = held && continues(held, seen) ? held : undefined;
  const tracked = kept ? trackedBy(kept, seen) : new Map<string, TrackedObject>();
  const declared = new Map(seen.objects.map((object) => {
    const key = identity(refOf(object));
    const before = tracked.get(key);
    const isOurs = before && seen.uids.has(key) &&
      (before.uid ?? seen.uids.get(key)) === seen.uids.get(key);
    return [
      key,
      isOurs
        ? { ...before, ...refOf(object), ...before.kept && { kept: isKept(object, seen) } }
        : { ...refOf(object), pending: true, ...seen.uids.has(key) && { found: true } },
    ];
  }));
  const replaced = [...held?.replaced ?? [], ...held && !kept ? [holdingOf(held)] : []];
  return {
    ...held,
    sourceSHA256: kept?.sourceSHA256 ?? "",
    kind: entry.kind,
    helm: entry.kind === "helm" || undefined,
    namespace: entry.namespace,
    id: plan?.id,
    receipt: plan && asJson(plan.receipt),
    unfinished: true,
    objects: [
      ...[...tracked].filter(([key]) => !declared.has(key)).map(([, left]) => left),
      ...declared.values(),
    ],
    replaced: replaced.length > 0 ? replaced : undefined,
  };
}

/**
 * The record with the entry's objects as they now are. Those that left a file stay, as orphans;
 * a managed kind removes its own. It is `held` itself when there is nothing to change.
 */
export function withObjects(seen: Observation, held: AppliedResource): AppliedResource {
  const tracked = trackedBy(held, seen);
  const current = new Map(seen.objects.map((object): [string, TrackedObject] => {
    const key = identity(refOf(object));
    const { pending: _, found: _found, namespace: __, kept: ___, uid, ...unknownKeys } =
      tracked.get(key) ?? {};
    return [key, {
      ...refOf(object),
      ...unknownKeys,
      ...refOf(object),
      uid: seen.uids.get(key) ?? uid,
      ...isKept(object, seen) && { kept: true },
    }];
  }));
  const left = seen.plan
    ? []
    : [...tracked].filter(([key]) => !current.has(key)).map(([, object]) => object);
  const objects = [...left, ...current.values()];
  const facts = (list: TrackedObject[]): string =>
    list.map((object) => `${identity(object)} ${object.uid} ${object.pending} ${object.kept}`)
      .sort().join();
  const same = held.kind === seen.entry.kind && held.id === seen.plan?.id &&
    facts(objects) === facts(held.objects);
  return same ? held : { ...held, kind: seen.entry.kind, id: seen.plan?.id, objects };
}

export function finished(held: AppliedResource, hash: string, now: Date): AppliedResource {
  const appliedAt = now.toISOString().replace(/\.\d+Z$/, "Z");
  return { ...held, sourceSHA256: hash, appliedAt, unfinished: undefined };
}

function isKept({ metadata }: KubeObject, { entry }: Observation): boolean {
  return entry.kind === "helm" && metadata.annotations?.["helm.sh/resource-policy"] === "keep";
}

/** The objects that go when a managed kind removes what it holds. */
export function removedWith({ objects }: Holding): TrackedObject[] {
  return objects.filter(({ kept }) => !kept);
}

function holdingOf({ kind, id, receipt, objects }: AppliedResource): Holding {
  return { kind, id, receipt, objects };
}

/** A receipt as it will be read back. */
export function asJson(receipt: Json): NonNullable<Holding["receipt"]> | null {
  return JSON.parse(JSON.stringify(receipt));
}

/** Whether the entry still holds the same thing. Any list of objects can become any other. */
function continues(held: Holding, { entry, plan }: Observation): boolean {
  if (!plan || !isManaged(held)) return !plan && !isManaged(held);
  // The Go program recorded no id.
  return held.kind === entry.kind && (held.id ?? plan.id) === plan.id;
}

/** By identity. The Go program gave cluster-scoped objects a namespace, and some others none. */
function trackedBy({ objects }: Holding, seen: Observation): Map<string, TrackedObject> {
  const declared = (ref: TrackedObject): KubeObject | undefined =>
    seen.objects.find(({ apiVersion, kind, metadata: { namespace, name } }) =>
      !(namespace && ref.namespace) &&
      identity({ apiVersion, kind, name }) === identity({ ...ref, namespace: undefined })
    );
  return new Map(objects.map((object) => {
    const match = object.uid || object.pending ? undefined : declared(object);
    return [identity(match ? refOf(match) : object), object];
  }));
}
