import type { ClusterState } from "../../model/state.ts";
import type { Kind } from "../../plugin/registry.ts";
import type { ResourceContext } from "../resources/context.ts";
import type { Declared } from "../resources/declared.ts";
import type { KnownPlan } from "../resources/entry_plan.ts";
import { asStored, plannedDeletions, recordOf } from "../resources/inventory.ts";
import { deletedBy, type DeletionRequest, type LiveRef } from "./decide.ts";
import { refusalOf } from "./explain.ts";
import { findManagedCandidates, inspectAndDecide } from "./inspect.ts";

export interface UpgradeFacts {
  state: ClusterState;
  resources: ResourceContext;
  declared: Declared;
  applied: readonly KnownPlan[];
}

/** Gives the objects that a managed kind's apply would delete, or throws if any has to stay. */
export async function approveUpgrade(
  plan: KnownPlan,
  { state, resources, declared, applied }: UpgradeFacts,
): Promise<LiveRef[]> {
  const { entry, managed } = plan;
  const kind = resources.host.registry.kinds.get(entry.kind) as Extract<Kind, { type: "managed" }>;
  const inventory = {
    receipt: asStored(managed!.receipt),
    objects: recordOf(state, entry.name)?.objects ?? [],
  };
  const request: DeletionRequest = {
    cause: "upgrade",
    confirmed: true,
    atomic: true,
    candidates: await findManagedCandidates(
      plannedDeletions(plan),
      inventory,
      kind.definition,
      resources,
    ),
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
