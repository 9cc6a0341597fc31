// A state can be lost or reverted, so that it tracks nothing is no proof that nothing exists.
import { explain, hasErrorCode, HyveError } from "../../model/errors.ts";
import { describeObject, identity, refOf } from "../../model/objects.ts";
import { type ClusterState, isManaged } from "../../model/state.ts";
import type { ResourceContext } from "../resources/context.ts";
import type { Declared } from "../resources/declared.ts";
import type { KnownPlan } from "../resources/entry_plan.ts";
import { asStored, trackerOf } from "../resources/inventory.ts";
import { planEntry } from "../resources/plan.ts";
import { planRemoval } from "./inspect.ts";
import type { StaleResource } from "./stale.ts";

const LISTED = 5;

/**
 * For an entry with `delete: true`, looks for what it declares and the state does not track. Throws
 * if none of that is tracked and some of it exists. Gives false if the entry has to stay as it is.
 */
export async function checkUntracked(
  { entry, inventories }: StaleResource,
  state: ClusterState,
  declared: Declared,
  context: ResourceContext,
): Promise<boolean> {
  const { emit } = context.host.reporter;
  const isTracked = inventories.length > 0;
  const plan = entry.spec === undefined
    ? { known: false, error: new HyveError("Its settings are incomplete") } as const
    : await planEntry(entry, state, context, { noRetry: true });
  if (!plan.known) {
    // An entry that has only a name, and no Resource of that name, declares nothing.
    if (isTracked || hasErrorCode(plan.error, "no-such-resource")) return true;
    const lead = "Nothing is tracked, and Hyve cannot tell whether what the entry declares exists";
    const hint = "Nothing was deleted. If it is all gone, take the entry out of the definition.";
    emit({ type: "warning", resource: entry.name, ...explain(lead, plan.error).problem, hint });
    return false;
  }

  // A managed kind removes what the cluster's own record names, whatever the inventory says.
  const { id } = plan.managed ?? {};
  if (id && inventories.some((it) => isManaged(it) && (it.id ?? id) === id)) return true;

  // A run that stops before it drops the entry leaves a record with nothing in it. Only a kind
  // that plans its removals can tell whether anything has come back since.
  const isEmptied = isTracked && inventories.every((it) => !isManaged(it) && !it.objects.length);
  if (isEmptied && plan.managed && !plansRemovals(entry.kind, context)) return true;

  const existing = await findUntracked(plan, state, declared, context);
  if (existing.length === 0) return true;
  const more = existing.length > LISTED ? ` and ${existing.length - LISTED} more` : "";
  if (!isTracked || plan.managed) {
    const lead = isTracked ? "Something else is" : "Nothing is";
    throw new HyveError(
      `${lead} tracked for it, but ${existing.slice(0, LISTED).join(", ")}${more} exists`,
      {
        code: "deletion-refused",
        hint:
          'If the state was lost, restore it. Or adopt what exists: remove "delete: true" for ' +
          "one run, then set it again. If it is not yours, take the entry out of the definition.",
      },
    );
  }
  for (const object of existing) {
    const message = `${object} is left alone: the entry declares it, but Hyve does not track it`;
    emit({ type: "warning", resource: entry.name, message });
  }
  return true;
}

async function findUntracked(
  { entry, objects, uids, managed }: KnownPlan,
  state: ClusterState,
  declared: Declared,
  context: ResourceContext,
): Promise<string[]> {
  const isTracked = trackerOf(state);
  const found = objects.map(refOf)
    .filter((ref) => uids.has(identity(ref)) && !isTracked(ref) && !declared.declarer(ref))
    .map(describeObject);
  if (!managed || found.length > 0 || declared.owner({ kind: entry.kind, id: managed.id })) {
    return found;
  }
  const exists = plansRemovals(entry.kind, context)
    ? await planRemoval(entry, { receipt: asStored(managed.receipt), objects: [] }, context)
    : !managed.changes.some(({ action }) => action === "create");
  return exists ? [`${entry.kind} "${managed.id}"`] : [];
}

function plansRemovals(key: string, context: ResourceContext): boolean {
  const kind = context.host.registry.kinds.get(key)!;
  return kind.type === "managed" && kind.definition.planRemoval !== undefined;
}
