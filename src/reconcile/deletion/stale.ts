// What is tracked and no longer declared, and how it leaves the state. Nothing here reads or writes.
import type { ResourceEntry } from "../../model/cluster.ts";
import { releaseMark } from "../../model/go_state.ts";
import { identity } from "../../model/objects.ts";
import {
  type ClusterState,
  inventoriesOf,
  type Inventory,
  isManaged,
  type TrackedObject,
} from "../../model/state.ts";
import type { Declared } from "../resources/declared.ts";
import { recordOf, tracksSomething, withRecord } from "../resources/inventory.ts";

/** What is tracked under one name and is no longer declared there. */
export interface StaleResource {
  /** For an orphan, a stand-in that has only the name. */
  entry: ResourceEntry;
  cause: "delete" | "prune";
  /** False when its entry stays, and only a part of what it tracks is stale. */
  whole: boolean;
  inventories: Inventory[];
}

/** In the reverse of the order in which they were applied. */
export function findStale(
  state: ClusterState,
  entries: readonly ResourceEntry[],
  declared: Pick<Declared, "isDeclaredBy">,
): StaleResource[] {
  const names = new Set(entries.map(({ name }) => name));
  const orphans = Object.keys(state.appliedResources).filter((name) => !names.has(name));
  const stale = entries.flatMap((entry): StaleResource[] => {
    const record = recordOf(state, entry.name);
    if (entry.forget) return [];
    if (entry.delete) {
      return [{ entry, cause: "delete", whole: true, inventories: inventoriesOf(record) }];
    }
    const objects = !record || isManaged(record)
      ? []
      : record.objects.filter((ref) => !declared.isDeclaredBy(entry.name, ref));
    const inventories = [{ objects }, ...record?.replaced ?? []].filter(tracksSomething);
    return inventories.length > 0 ? [{ entry, cause: "prune", whole: false, inventories }] : [];
  });
  return [
    ...orphans.map((name): StaleResource => ({
      entry: { name, kind: "", spec: undefined, delete: true, ignore: [], wait: false },
      cause: "prune",
      whole: true,
      inventories: inventoriesOf(recordOf(state, name)),
    })),
    ...stale,
  ].reverse();
}

/** The state once these objects, and the things of these managed inventories, are not tracked. */
export function withoutTracking(
  state: ClusterState,
  name: string,
  dropped: ReadonlySet<TrackedObject | Inventory>,
): ClusterState {
  const record = recordOf(state, name);
  if (!record || dropped.size === 0) return state;
  const rest = <T extends Inventory>(inventory: T): T => ({
    ...inventory,
    ...dropped.has(inventory) && { id: undefined, receipt: undefined, ...releaseMark(undefined) },
    objects: inventory.objects.filter((object) => !dropped.has(object)),
  });
  const replaced = (record.replaced ?? []).map(rest).filter(tracksSomething);
  return withRecord(state, name, {
    ...rest(record),
    replaced: replaced.length > 0 ? replaced : undefined,
  });
}

export function withoutEmptyRecord(state: ClusterState, name: string): ClusterState {
  const isEmpty = !inventoriesOf(recordOf(state, name)).some(tracksSomething);
  return isEmpty ? withRecord(state, name, undefined) : state;
}

/** The state with `owner` tracking an object that it needs and does not declare. */
export function withNewOwner(
  state: ClusterState,
  owner: string,
  object: TrackedObject,
): ClusterState {
  const record = recordOf(state, owner);
  if (!record) return state;
  const tracked = inventoriesOf(record).flatMap(({ objects }) => objects);
  if (tracked.some((other) => identity(other) === identity(object))) return state;
  const more = isManaged(record)
    ? { replaced: [...record.replaced ?? [], { objects: [object] }] }
    : { objects: [object, ...record.objects] };
  return withRecord(state, owner, { ...record, ...more });
}
