import { groupOf, isCrd, isCustom, isJob } from "../../model/objects.ts";
import type { Health, KubeObject } from "../../plugin/mod.ts";
import { at, listAt } from "../json.ts";

/** `failed` means that waiting longer will not help. */
export type Readiness = { state: "ready" } | { state: "pending" | "failed"; reason: string };

const READY: Readiness = { state: "ready" };
const pending = (reason: string): Readiness => ({ state: "pending", reason });
const failed = (reason: string): Readiness => ({ state: "failed", reason });

/** Judges as kstatus does, except that a Job must finish and a failed Job or Pod is a failure. */
export function readinessOf(object: KubeObject): Readiness {
  // ttlSecondsAfterFinished deletes a Job, whose outcome stands.
  const hasEnded = isJob(object) &&
    (condition(object, "Complete", "True") ?? condition(object, "Failed", "True"));
  if (object.metadata.deletionTimestamp && !hasEnded) return pending("it is being deleted");
  const observed = at(object, "status", "observedGeneration");
  const { generation } = object.metadata;
  if (typeof observed === "number" && generation !== undefined && observed !== generation) {
    return pending("its controller has not seen the latest change");
  }
  const isOutdated = (item: unknown): boolean =>
    ["Ready", "Stalled"].includes(String(at(item, "type"))) && isCustom(object) &&
    Number(at(item, "observedGeneration") || Infinity) < Number(generation);
  if (listAt(object, "status", "conditions").some(isOutdated)) {
    return pending("its controller has not seen the latest change");
  }
  const stalled = condition(object, "Stalled", "True");
  if (stalled) return failed(stalled);
  const reconciling = condition(object, "Reconciling", "True");
  if (reconciling) return pending(reconciling);
  return (RULES[`${groupOf(object.apiVersion)}/${object.kind}`] ?? byReadyCondition)(object);
}

/** The same, in the words that users see. */
export function healthOf(object: KubeObject): Health {
  const readiness = readinessOf(object);
  if (readiness.state === "ready") return readiness;
  return { ...readiness, state: readiness.state === "failed" ? "failing" : "progressing" };
}

/**
 * What an object's failure rests on, where a new apply may end it. While this stays the same, its
 * controller has not failed again. A Job or Pod that has failed, and a CRD, give `undefined`.
 */
export function failureMark(object: KubeObject): string | undefined {
  if (readinessOf(object).state !== "failed" || isJob(object) || isCrd(object)) return undefined;
  if (object.kind === "Pod" && at(object, "status", "phase") === "Failed") return undefined;
  return JSON.stringify([
    object.metadata.uid,
    listAt(object, "status", "conditions")
      .filter((item) => ["Progressing", "Stalled"].includes(String(at(item, "type")))),
    listAt(object, "status", "containerStatuses").map((item) => at(item, "restartCount")),
  ]);
}

const RULES: Record<string, (object: KubeObject) => Readiness> = {
  "apps/Deployment": (object) => {
    const progress = condition(object, "Progressing", "False");
    if (progress?.startsWith("ProgressDeadlineExceeded")) return failed(progress);
    const blocked = condition(object, "ReplicaFailure", "True");
    if (blocked) return pending(blocked);
    const rolledOut = at(object, "spec", "progressDeadlineSeconds") === 2 ** 31 - 1 ||
      condition(object, "Progressing", "True")?.startsWith("NewReplicaSetAvailable");
    return lacking(object, replicas(object), "updatedReplicas", "availableReplicas") ??
      surplus(object) ??
      (rolledOut && condition(object, "Available", "True") ? READY : pending("it is rolling out"));
  },
  "apps/StatefulSet": (object) => {
    if (at(object, "spec", "updateStrategy", "type") === "OnDelete") return READY;
    const partition = count(object, "spec", "updateStrategy", "rollingUpdate", "partition");
    const revised =
      at(object, "status", "currentRevision") === at(object, "status", "updateRevision");
    return lacking(object, replicas(object), "readyReplicas") ?? surplus(object) ??
      lacking(object, replicas(object) - partition, "updatedReplicas") ??
      (partition > 0 || revised ? READY : pending("it is rolling out"));
  },
  "apps/DaemonSet": (object) => {
    if (!at(object, "status", "observedGeneration")) {
      return pending("its controller has not seen it");
    }
    const wanted = count(object, "status", "desiredNumberScheduled");
    return lacking(object, wanted, "updatedNumberScheduled", "numberAvailable") ?? READY;
  },
  "apps/ReplicaSet": (object) => {
    const blocked = condition(object, "ReplicaFailure", "True");
    if (blocked) return pending(blocked);
    return lacking(object, replicas(object), "availableReplicas") ?? surplus(object) ?? READY;
  },
  "batch/Job": (object) => {
    if (condition(object, "Complete", "True")) return READY;
    const failure = condition(object, "Failed", "True");
    if (failure) return failed(failure);
    if (at(object, "spec", "suspend")) return pending("it is suspended");
    const [active, done] = [
      count(object, "status", "active"),
      count(object, "status", "succeeded"),
    ];
    return pending(`it has not finished: ${active} active, ${done} succeeded`);
  },
  "/Pod": (object) => {
    const phase = at(object, "status", "phase") ?? "Pending";
    if (phase === "Succeeded" || condition(object, "Ready", "True")) return READY;
    if (phase === "Failed") return failed(String(at(object, "status", "message") ?? "it failed"));
    const waiting = listAt(object, "status", "containerStatuses")
      .map((container) => at(container, "state", "waiting", "reason")).find(Boolean);
    if (waiting === "CrashLoopBackOff") return failed(waiting);
    const reason = waiting ?? condition(object, "PodScheduled", "False");
    return pending(String(reason ?? `it is ${phase} and not ready`));
  },
  "/PersistentVolumeClaim": (object) =>
    at(object, "status", "phase") === "Bound" ? READY : pending("it is not bound"),
  "/Service": (object) =>
    at(object, "spec", "type") === "LoadBalancer" && !at(object, "spec", "clusterIP")
      ? pending("it has no cluster IP")
      : READY,
  "apiextensions.k8s.io/CustomResourceDefinition": (object) => {
    const clash = condition(object, "NamesAccepted", "False");
    if (clash) return failed(clash);
    return condition(object, "Established", "True") ? READY : pending("it is not established");
  },
};

function byReadyCondition(object: KubeObject): Readiness {
  const reason = condition(object, "Ready", "False") ?? condition(object, "Ready", "Unknown");
  return reason ? pending(reason) : READY;
}

/** The reason and message of a condition, if it has this status. */
function condition(object: KubeObject, type: string, status: string): string | undefined {
  const found = listAt(object, "status", "conditions")
    .find((item) => at(item, "type") === type && at(item, "status") === status);
  if (!found) return undefined;
  return [at(found, "reason"), at(found, "message")].filter(Boolean).join(": ") ||
    `${type} is ${status}`;
}

/** The first of these counters of the status that is below `wanted`. */
function lacking(object: KubeObject, wanted: number, ...fields: string[]): Readiness | undefined {
  const field = fields.find((field) => count(object, "status", field) < wanted);
  if (!field) return undefined;
  const state = /updated|available|ready/.exec(field.toLowerCase());
  return pending(`${count(object, "status", field)} of ${wanted} replicas ${state}`);
}

function surplus(object: KubeObject): Readiness | undefined {
  const extra = count(object, "status", "replicas") - replicas(object);
  return extra > 0 ? pending(`${extra} old replica(s) still running`) : undefined;
}

function replicas(object: KubeObject): number {
  return Number(at(object, "spec", "replicas") ?? 1);
}

function count(object: KubeObject, ...steps: string[]): number {
  return Number(at(object, ...steps) ?? 0);
}
