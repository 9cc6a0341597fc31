import { attempt, explain, forResource } from "../../model/errors.ts";
import { describeObject, isContainer, isCrd } from "../../model/objects.ts";
import type { KubeObject, ObjectRef } from "../../plugin/mod.ts";
import { scoped } from "../../report/events.ts";
import type { ClusterContext } from "../cluster/context.ts";
import { checkIdentity } from "../cluster/recognize.ts";
import { isPending } from "../cluster/transitions.ts";
import { prune } from "../deletion/prune.ts";
import { approveUpgrade } from "../deletion/upgrade.ts";
import { adoptions, withAdoptionNotes } from "./adoption.ts";
import type { ResourceContext } from "./context.ts";
import { Declared } from "./declared.ts";
import type { EntryPlan, KnownPlan, UnknownPlan } from "./entry_plan.ts";
import { driftReason, plannedDeletions, recordOf, withObjects, withRecord } from "./inventory.ts";
import { openResourceContext } from "./open_context.ts";
import { planEntries, planEntry } from "./plan.ts";
import { reviewRefusals } from "./refusals.ts";

/** How far a cluster's entries have come in this cycle. */
interface Progress {
  /** The latest plan of each entry, in the entries' order. */
  plans: EntryPlan[];
  /** The CRDs that the entries render. */
  crds: KubeObject[];
  /** What has been applied so far, or in a dry run would have been. */
  applied: KnownPlan[];
}

/** Applies the cluster's entries in order, up to the first that fails, and then prunes. */
export async function reconcileResources(context: ClusterContext): Promise<void> {
  const { cluster, state, effects: { dryRun }, reporter, signal } = context;
  if (cluster.resources.length + Object.keys(state.current.appliedResources).length === 0) return;
  await using resources = await openResourceContext(context);
  const entries = cluster.resources.filter((entry) => !entry.delete);
  // kubectl starts while the files are read. Whatever first needs it reports a failure.
  resources.reader().catch(() => {});
  try {
    const planned = await planEntries(entries, state.current, resources, { dryRun });
    await checkIdentity(context);
    const progress: Progress = { ...planned, applied: [] };
    let declared = new Declared(progress.plans);

    let drifted = 0;
    for (const [index, { name }] of entries.entries()) {
      signal.throwIfAborted();
      await forResource(name, async () => {
        if (isOutdated(progress.plans[index]!, progress.applied, dryRun)) {
          progress.plans[index] = await planAgain(context, resources, progress, index);
          declared = new Declared(progress.plans);
        }
        if (await reconcileEntry(context, resources, progress, index)) drifted++;
      });
    }
    await prune(context, resources, declared, progress.applied);
    const unchanged = entries.length - drifted;
    reporter.emit({ type: "resources.checked", dryRun, drifted, unchanged });
  } finally {
    await state.flush();
  }
}

/** Applies one entry if it has drifted, and says whether it had. */
async function reconcileEntry(
  context: ClusterContext,
  resources: ResourceContext,
  progress: Progress,
  index: number,
): Promise<boolean> {
  const { state, effects } = context;
  const { dryRun } = effects;
  const plan = progress.plans[index]!;
  const { name } = plan.entry;
  const { emit } = scoped(context.reporter, { resource: name });
  if (!plan.known) {
    if (!canSkipInDryRun(context, plan, progress.applied)) throw plan.error;
    const { problem } = explain("Not verified, since it may need what comes before it", plan.error);
    emit({ type: "warning", ...problem });
    emit({ type: "resource.drifted", dryRun, reason: "config changed", changes: [] });
    return true;
  }

  const record = recordOf(state.current, name);
  const reason = driftReason(plan, record);
  if (!reason) {
    await state.update((it) => withRecord(it, name, withObjects(record!, plan)), { defer: true });
    emit({ type: "resource.unchanged" });
    return false;
  }

  const adopted = adoptions(plan, state.current);
  await attempt(`Cannot apply resource "${name}"`, async () => {
    reviewRefusals(plan, dryRun ? progress.applied : undefined, emit);
    const deletions = plannedDeletions(plan).length === 0 ? [] : await approveUpgrade(plan, {
      state: state.current,
      resources,
      declared: await declaredNow(context, resources, progress),
      applied: progress.applied,
    });
    emit({ type: "resource.drifted", dryRun, reason, changes: withAdoptionNotes(plan, adopted) });
    await effects.apply(plan, deletions, resources);
  });
  progress.applied.push(plan);
  if (dryRun) return true;
  for (const ref of adopted) {
    emit({ type: "notice", message: `Adopted ${describeObject(ref)}, which already existed` });
  }
  emit({ type: "resource.applied" });
  return true;
}

/** Before a deletion, the entries that could not be planned ahead of their turn get another try. */
async function declaredNow(
  context: ClusterContext,
  resources: ResourceContext,
  progress: Progress,
): Promise<Declared> {
  const plans = progress.plans.map(async (plan, index) =>
    plan.known ? plan : await planAgain(context, resources, progress, index)
  );
  return new Declared(await Promise.all(plans));
}

/** Plans an entry as things stand now that those before it are applied. */
function planAgain(
  { state, effects: { dryRun } }: ClusterContext,
  resources: ResourceContext,
  { plans, crds, applied }: Progress,
  index: number,
): Promise<EntryPlan> {
  const brought = (plan: KnownPlan): KubeObject[] => [...plan.objects, ...plan.managed?.crds ?? []];
  return planEntry(plans[index]!.entry, state.current, resources, {
    crds: [...crds, ...applied.filter(({ managed }) => managed).flatMap(brought).filter(isCrd)],
    expected: dryRun ? applied.flatMap((plan) => [...plan.namespaces, ...brought(plan)]) : [],
    verifyCreates: dryRun,
  });
}

/** Whether what was applied since the plan was made could change it. */
function isOutdated(plan: EntryPlan, applied: readonly KnownPlan[], dryRun: boolean): boolean {
  if (!plan.known) return true;
  if (applied.length === 0) return false;
  if (plan.refusals.length > 0) return true;
  if (!dryRun) {
    return applied.some(({ managed }) => managed && !managed.writesOnlyChanges) ||
      plan.reads.isAffectedBy(writtenBy(applied));
  }
  // Nothing has changed, but more is now known to be on its way.
  return plan.changes.length > 0 &&
    applied.some(({ managed, objects, namespaces }) =>
      namespaces.length > 0 || (managed && [...objects, ...managed.crds ?? []].some(isContainer))
    );
}

/** A dry run skips hooks and writes, so an entry that may need what those provide does not fail. */
function canSkipInDryRun(
  { cluster, state, access, effects }: ClusterContext,
  { reads }: UnknownPlan,
  applied: readonly KnownPlan[],
): boolean {
  const isNew = access.isNotYetCreated(cluster) || isPending(state.current, "onCreate");
  const hooksSkipped = isNew &&
    cluster.hooks.onCreate.length + cluster.hooks.beforeCreate.length > 0;
  return effects.dryRun && (hooksSkipped || writtenBy(applied).some((ref) => reads.fetched(ref)));
}

function writtenBy(applied: readonly KnownPlan[]): ObjectRef[] {
  return applied.flatMap(({ changes }) => changes.map((change) => ({ apiVersion: "", ...change })));
}
