import assert from "node:assert/strict";
import { readinessOf } from "./readiness.ts";

const conditions = (...items: string[]): object => ({
  conditions: items.map((item) => item.split(" ")).map(([type, status, reason]) => ({
    type,
    status,
    reason,
  })),
});
const two = { replicas: 2 };
const rolledOut = {
  ...two,
  updatedReplicas: 2,
  readyReplicas: 2,
  availableReplicas: 2,
  ...conditions("Progressing True NewReplicaSetAvailable", "Available True"),
};
const scheduled = { observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2 };
const partitioned = { ...two, updateStrategy: { rollingUpdate: { partition: 1 } } };
const halfUpdated = { ...rolledOut, updatedReplicas: 1, updateRevision: "new" };
const waiting = (reason: string): object => ({
  containerStatuses: [{ state: { waiting: { reason } } }],
});

const cases: [type: string, spec: object, status: object, expected: RegExp][] = [
  ["apps/v1 Deployment", two, rolledOut, /^ready/],
  ["apps/v1 Deployment", two, { ...rolledOut, observedGeneration: 1 }, /^pending .*latest change/],
  [
    "apps/v1 Deployment",
    two,
    { ...rolledOut, availableReplicas: 1 },
    /^pending 1 of 2 .* available/,
  ],
  ["apps/v1 Deployment", two, { ...rolledOut, replicas: 3 }, /^pending 1 old/],
  ["apps/v1 Deployment", { replicas: 0 }, {}, /^pending/],
  ["apps/v1 Deployment", two, conditions("Progressing False ProgressDeadlineExceeded"), /^failed/],
  ["apps/v1 StatefulSet", two, rolledOut, /^ready/],
  ["apps/v1 StatefulSet", two, halfUpdated, /^pending 1 of 2 replicas updated/],
  ["apps/v1 StatefulSet", partitioned, halfUpdated, /^ready/],
  ["apps/v1 DaemonSet", {}, {}, /^pending/],
  ["apps/v1 DaemonSet", {}, { ...scheduled, numberAvailable: 1 }, /^pending 1 of 2/],
  ["apps/v1 DaemonSet", {}, { ...scheduled, numberAvailable: 2 }, /^ready/],
  ["batch/v1 Job", {}, { active: 1 }, /^pending .*1 active/],
  ["batch/v1 Job", {}, conditions("Complete True"), /^ready/],
  ["batch/v1 Job", {}, conditions("Failed True BackoffLimitExceeded"), /^failed Backoff/],
  ["v1 Pod", {}, waiting("ImagePullBackOff"), /^pending ImagePullBackOff/],
  ["v1 Pod", {}, waiting("CrashLoopBackOff"), /^failed/],
  ["v1 Pod", {}, { phase: "Succeeded" }, /^ready/],
  ["v1 PersistentVolumeClaim", {}, { phase: "Pending" }, /^pending/],
  ["apiextensions.k8s.io/v1 CustomResourceDefinition", {}, {}, /^pending/],
  [
    "apiextensions.k8s.io/v1 CustomResourceDefinition",
    {},
    conditions("NamesAccepted False"),
    /^failed/,
  ],
  [
    "example.com/v1 Widget",
    {},
    { conditions: [{ type: "Ready", status: "True", observedGeneration: 1 }] },
    /^pending .*latest change/,
  ],
  ["example.com/v1 Job", {}, {}, /^ready/],
  ["example.com/v1 Widget", {}, conditions("Ready False NoIssuer"), /^pending NoIssuer/],
  ["example.com/v1 Widget", {}, conditions("Ready True", "Reconciling True"), /^pending/],
  ["example.com/v1 Widget", {}, conditions("Stalled True Invalid"), /^failed Invalid/],
];

Deno.test("each kind is ready, pending or failed by its own status", () => {
  for (const [type, spec, status, expected] of cases) {
    const [apiVersion, kind] = type.split(" ") as [string, string];
    const object = { apiVersion, kind, metadata: { name: "x", generation: 2 }, spec, status };
    const { state, reason } = { reason: "", ...readinessOf(object) };
    assert.match(`${state} ${reason}`, expected, `${state} ${reason}: ${JSON.stringify(object)}`);
  }
});
