import * as z from "zod";
import { metadataSchema } from "../../model/cluster_schema.ts";
import { configSchema } from "../../model/config_schema.ts";
import { stateSchema } from "../../model/state.ts";

const conditionSchema = z.object({
  type: z.string(),
  status: z.enum(["True", "False"]),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int().optional(),
  lastTransitionTime: z.string(),
});

const pinSchema = z.object({
  resolved: z.string().optional(),
  commit: z.string().optional(),
  sha256: z.string(),
});

/** What the controller keeps in a status for itself. The rest of a cluster's is the engine's. */
export const ownStatusSchema = z.object({
  observedGeneration: z.int().optional(),
  conditions: z.array(conditionSchema).optional(),
  locked: z.record(z.string(), pinSchema).optional()
    .describe("The digest that each remote source had at its first use, and must keep."),
  archived: z.unknown().optional().describe("The state before outputs were last overwritten."),
});

export const clusterStatusSchema = ownStatusSchema.extend(stateSchema.shape);

export const hyveConfigSchema = z.object({
  apiVersion: z.string().optional(),
  kind: z.string().optional(),
  metadata: metadataSchema.optional(),
  spec: z.object({
    strictResourceDelete: configSchema.shape.reconcile.unwrap().shape.strictResourceDelete,
    defaultModuleImage: z.string().optional()
      .describe("For an operation, when neither the cluster nor the module names an image."),
    defaultWorkflowImage: z.string().optional()
      .describe("For a hook's step, when neither it nor its job names a container."),
    imagePullSecrets: z.array(z.union([z.string(), z.object({ name: z.string() })])).default([])
      .describe("Names of Secrets in each cluster's own namespace."),
    organizationsMayUseHostCluster: z.boolean().default(false)
      .describe("Let other namespaces name the primary, which makes them cluster-admin on it."),
    allowedExecCommands: z.array(z.string()).default([])
      .describe("Credential plugins that a kubeconfig may run in the controller."),
    rollout: configSchema.shape.rollout,
    plugins: configSchema.shape.plugins,
    timeouts: configSchema.shape.timeouts,
  }).prefault({}),
  status: z.unknown().optional(),
});

export type Condition = z.infer<typeof conditionSchema>;
export type Status = z.infer<typeof ownStatusSchema> & Record<string, unknown>;
export type HyveConfig = z.infer<typeof hyveConfigSchema>["spec"];

/** One of our custom resources, as the API server gives it. */
export interface CustomObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    resourceVersion: string;
    generation?: number;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    finalizers?: string[];
    managedFields?: unknown;
  };
  spec?: Record<string, unknown>;
  status?: Status;
}

/** The part of an object that a user wrote, for the readers that files go through too. */
export function asDocument({ apiVersion, kind, metadata, spec }: CustomObject): object {
  return { apiVersion, kind, metadata: { name: metadata.name, labels: metadata.labels }, spec };
}
