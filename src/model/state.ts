import * as z from "zod";

/** A file without a version is the Go program's. */
export const STATE_VERSION = 1;
export const PARAMS_HASH_KEY = "HYVE_LAST_PARAMS_HASH";

// Every object here is loose: keys that a later release or another program wrote must survive.

const trackedObjectSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string().optional(),
  /** Recorded before the write that makes it, so it may not exist, or may be someone else's. */
  pending: z.boolean().optional(),
  /** It is pending, and was already there. */
  found: z.boolean().optional(),
  /** Helm leaves it in place when it uninstalls the release. */
  kept: z.boolean().optional(),
});

const holdingSchema = z.looseObject({
  /** The key of the kind that made it. */
  kind: z.string().optional(),
  id: z.string().optional(),
  /** Present for a managed kind, which removes what it made from this alone. */
  receipt: z.json().optional(),
  objects: z.array(trackedObjectSchema).default([]),
});

const appliedResourceSchema = holdingSchema.extend({
  sourceSHA256: z.string().default(""),
  helm: z.boolean().optional(),
  namespace: z.string().optional(),
  appliedAt: z.string().optional(),
  /** An apply began and did not finish. */
  unfinished: z.boolean().optional(),
  /** What the entry held before its kind or id changed. */
  replaced: z.array(holdingSchema).optional(),
});

const hookEntrySchema = z.union([
  z.looseObject({ source: z.string(), path: z.string().optional() }),
  z.looseObject({ name: z.string() }),
]);

/** Enough of the definition to delete the cluster after its file is gone. */
const recordedClusterSchema = z.looseObject({
  driver: z.looseObject({ source: z.string(), version: z.string().optional() }).optional(),
  region: z.string().default(""),
  params: z.record(z.string(), z.string()).default({}),
  onDelete: z.array(hookEntrySchema).optional(),
  afterDelete: z.array(hookEntrySchema).optional(),
  dependsOn: z.array(z.string()).optional(),
  mgmtCluster: z.string().optional(),
  runnerImage: z.string().optional(),
  primary: z.boolean().optional(),
});

export const stateSchema = z.looseObject({
  version: z.number().int().optional(),
  lastStatus: z.string().optional(),
  cluster: recordedClusterSchema.optional(),
  /** A create that began and has not been seen to succeed. */
  unfinishedCreate: z.looseObject({
    attempt: z.string(),
    startedAt: z.string(),
    paramsHash: z.string(),
    /** It ended with an error, so the next try is a new attempt. */
    failed: z.boolean().optional(),
  }).optional(),
  owedHooks: z.array(z.string()).optional(),
  /** The cluster is confirmed gone, and only its files remain to be removed. */
  gone: z.boolean().optional(),
  driverOutputs: z.record(z.string(), z.string()).default({}),
  appliedResources: z.record(z.string(), appliedResourceSchema).default({}),
});

/** Treated as immutable: a change makes new objects, so stores may cache by identity. */
export type ClusterState = z.infer<typeof stateSchema>;
export type RecordedCluster = z.infer<typeof recordedClusterSchema>;
export type AppliedResource = z.infer<typeof appliedResourceSchema>;
export type Holding = z.infer<typeof holdingSchema>;
export type TrackedObject = z.infer<typeof trackedObjectSchema>;

export function emptyState(): ClusterState {
  return { driverOutputs: {}, appliedResources: {} };
}
