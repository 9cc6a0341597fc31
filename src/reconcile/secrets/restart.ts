// `restart`: rolls workloads when the data of an entry's Secret changes.
import type { KubeReader, KubeWriter } from "../../kube/contract.ts";
import {
  describeObject,
  identity,
  isDisabled,
  isSecret,
  RECONCILE_ANNOTATION,
  refOf,
} from "../../model/objects.ts";
import type { AppliedResource } from "../../model/state.ts";
import type { Change, ObjectRef } from "../../plugin/mod.ts";
import type { Reporter } from "../../report/events.ts";
import type { KnownPlan } from "../resources/entry_plan.ts";

/** The one that `kubectl rollout restart` sets. */
const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";
/** Not the manager of the workload's own entry, whose next apply would remove the annotation. */
const MANAGER = "hyve-restart";

/**
 * The time to stamp the workloads with. It is stored before the Secret is written, so a run that
 * follows a crash sets the same stamp, which restarts nothing a second time.
 */
export function restartStamp(
  plan: KnownPlan,
  record: AppliedResource | undefined,
  now: Date,
): string | undefined {
  if (workloadsOf(plan).length === 0) return undefined;
  const isDue = plan.changes.some((change) => changesData(change, record));
  return isDue ? now.toISOString() : record?.pendingRestart;
}

/** The changes as they are shown, saying what they will restart. */
export function withRestartNotes(
  changes: Change[],
  { entry: { restart } }: KnownPlan,
  record: AppliedResource | undefined,
): Change[] {
  if (!restart?.length) return changes;
  return changes.map((change) => {
    const note = [change.note, `Restarts ${restart.join(", ")}.`].filter(Boolean).join("\n");
    return changesData(change, record) ? { ...change, note } : change;
  });
}

export async function restartWorkloads(
  plan: KnownPlan,
  stamp: string,
  kube: { reader: KubeReader; writer: KubeWriter; timeoutMs: number },
  reporter: Reporter,
  paused: readonly ObjectRef[],
): Promise<void> {
  const { reader, writer, timeoutMs } = kube;
  const patch = { spec: { template: { metadata: { annotations: { [RESTARTED_AT]: stamp } } } } };
  const resource = plan.entry.name;
  for (const ref of workloadsOf(plan)) {
    const live = await reader.get(ref);
    const isPaused = paused.some((other) => identity(other) === identity(ref));
    if (live && !isDisabled(live) && !isPaused) {
      await writer.patch(ref, patch, { manager: MANAGER, timeoutMs });
      reporter.emit({ type: "notice", resource, message: `Restarted ${describeObject(ref)}` });
    } else {
      const held = isPaused ? "a paused resource tracks" : `has ${RECONCILE_ANNOTATION}: disabled`;
      const reason = live ? held : "does not exist";
      const message = `Did not restart ${describeObject(ref)}, which ${reason}`;
      reporter.emit({ type: "warning", resource, message });
    }
  }
}

/** A first create restarts nothing: the workloads' pods could not start without the Secret. */
function changesData(change: Change, record: AppliedResource | undefined): boolean {
  const ref = { apiVersion: "", ...change };
  if (!isSecret(ref)) return false;
  if (change.action === "update") return !!change.fields?.some(({ path }) => /^data\b/.test(path));
  return !!record?.objects.some((tracked) => tracked.uid && identity(tracked) === identity(ref));
}

function workloadsOf({ entry: { restart = [] }, objects }: KnownPlan): ObjectRef[] {
  if (restart.length === 0) return [];
  const namespaces = new Set(objects.filter(isSecret).map((secret) => refOf(secret).namespace));
  return [...namespaces].flatMap((namespace) =>
    restart.map((workload) => {
      const [kind, name] = workload.split("/") as [string, string];
      return { apiVersion: "apps/v1", kind, namespace, name };
    })
  );
}
