import { identity, refOf } from "../../model/objects.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Kind } from "../../plugin/registry.ts";
import type { ResourceContext } from "../resources/context.ts";
import type { Declared } from "../resources/declared.ts";
import type { KnownPlan } from "../resources/entry_plan.ts";
import {
  asStored,
  deletionNote,
  plannedCreations,
  plannedDeletions,
  recordOf,
} from "../resources/inventory.ts";
import {
  type Candidate,
  deletedBy,
  type DeletionRequest,
  type LiveRef,
  protectionOf,
} from "./decide.ts";
import { refusalOf } from "./explain.ts";
import { findManagedCandidates, inspectAndDecide } from "./inspect.ts";

export interface UpgradeFacts {
  state: ClusterState;
  resources: ResourceContext;
  declared: Declared;
  applied: readonly KnownPlan[];
  /** What it would delete besides those that it has planned to. */
  unplanned: readonly Candidate[];
}

/**
 * For a dry run: the objects that a managed kind drops and has not planned to delete, since they
 * are missing now. An earlier entry makes them, so the real run would find them.
 */
export function droppedOnceCreated(
  { entry, managed, objects }: KnownPlan,
  state: ClusterState,
  applied: readonly KnownPlan[],
): Candidate[] {
  const record = recordOf(state, entry.name);
  if (!managed || record?.kind !== entry.kind || record.id !== managed.id) return [];
  const created = plannedCreations(applied);
  for (const object of objects) created.delete(identity(refOf(object)));
  return record.objects.flatMap((tracked) => {
    const live = tracked.uid ? created.get(identity(tracked)) : undefined;
    return live && !protectionOf(live) ? [{ tracked, live }] : [];
  });
}

/** Gives the objects that a managed kind's apply would delete, or throws if any has to stay. */
export async function approveUpgrade(
  plan: KnownPlan,
  { state, resources, declared, applied, unplanned }: UpgradeFacts,
): Promise<LiveRef[]> {
  const { entry, managed } = plan;
  const kind = resources.host.registry.kinds.get(entry.kind) as Extract<Kind, { type: "managed" }>;
  const inventory = {
    receipt: asStored(managed!.receipt),
    objects: recordOf(state, entry.name)?.objects ?? [],
  };
  const planned = plannedDeletions(plan);
  const found = await findManagedCandidates(planned, inventory, kind.definition, resources);
  const request: DeletionRequest = {
    cause: "upgrade",
    confirmed: true,
    atomic: true,
    candidates: [
      ...found.map((it, at) => ({ ...it, note: deletionNote(plan, planned[at]!) })),
      ...unplanned,
    ],
  };
  const facts = { declared, deleted: applied.flatMap(plannedDeletions) };
  const { decisions: [decisions = []], failures } = await inspectAndDecide(
    [request],
    facts,
    resources,
  );
  const refusal = refusalOf(decisions, declared, failures);
  if (refusal) throw refusal;
  return deletedBy(decisions);
}
