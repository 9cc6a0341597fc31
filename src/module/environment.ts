import type { Cluster } from "../model/cluster.ts";
import type { Timeouts, Variables } from "../model/config.ts";
import type { Operation } from "../plugin/mod.ts";
import type { Outputs } from "./executor.ts";

export const PARAM_PREFIX = "HYVE_PARAM_";

/** What every operation and workflow step is told about its cluster. */
export function clusterVariables(
  cluster: Cluster | undefined,
  { outputs, hookOutputs }: { outputs: Outputs; hookOutputs?: Outputs },
): Variables {
  if (!cluster) return outputs;
  return {
    HYVE_CLUSTER_NAME: cluster.name,
    HYVE_CLUSTER_REGION: cluster.region,
    ...outputs,
    // A param may have changed since create printed it.
    ...paramVariables(cluster.params),
    ...hookOutputs,
  };
}

export function paramVariables(params: Variables): Variables {
  return Object.fromEntries(
    Object.entries(params).map(([key, value]) => [PARAM_PREFIX + key.toUpperCase(), value]),
  );
}

/** The kubeconfigs that a script gets as files. Its own is empty unless one is given. */
export function kubeconfigFiles(mgmt: string | undefined, own = ""): Record<string, string> {
  return { KUBECONFIG: own, ...(mgmt !== undefined && { HYVE_MGMT_KUBECONFIG: mgmt }) };
}

export function timeoutOf(operation: Operation, timeouts: Timeouts): number {
  return ["status", "auth", "describe"].includes(operation) ? timeouts.query : timeouts.operation;
}
