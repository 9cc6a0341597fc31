import type { Kubeconfig } from "../kube/contract.ts";
import type { Cluster, DriverReference } from "../model/cluster.ts";
import type { Timeouts, Variables } from "../model/config.ts";
import type { KubeObject, Operation, SourceFile } from "../plugin/mod.ts";
import type { Registry } from "../plugin/registry.ts";
import type { Reporter } from "../report/events.ts";
import type { Executor, Outputs } from "./executor.ts";

/** What loading a driver needs. */
export interface DriverHost {
  registry: Registry;
  executor: Executor;
  timeouts: Timeouts;
  /** The verified directory of a module that is not a plugin. */
  moduleDirectory(driver: DriverReference): Promise<string>;
}

/** A cluster's module, whether scripts or TypeScript. Its calls reject when the operation fails. */
export interface Driver {
  /** False for an auth-only module: Hyve never creates or destroys its clusters. */
  readonly provisions: boolean;
  /** The module's `requirements.mgmtCluster`. */
  readonly mgmtCluster?: string;
  has(operation: Operation): boolean;
  /** A status is `HYVE_CLUSTER_STATUS`, and described params are `HYVE_PARAM_<KEY>`. */
  run(operation: Exclude<Operation, "auth">, call: OperationCall): Promise<Outputs>;
  /** Follows a create that outlived an earlier process. False if there is none. */
  resumeCreate(call: OperationCall & { attempt: string }): Promise<boolean>;
  /** Rejects if the module gives no usable kubeconfig. */
  authenticate(call: OperationCall, method?: string): Promise<Kubeconfig>;
}

export interface OperationCall {
  /** The cluster's own, with those of its `envFrom`. */
  variables: Variables;
  /** The stored driver outputs. */
  outputs: Outputs;
  /** Those that this cycle's beforeCreate printed. Unlike stored ones, they override params. */
  hookOutputs?: Outputs;
  mgmtKubeconfig?: string;
  attempt?: string;
  onOutput?(key: string, value: string): Promise<void>;
  signal: AbortSignal;
  /** Already scoped to the cluster. */
  reporter: Reporter;
}

export interface WorkflowCall extends Omit<OperationCall, "attempt"> {
  /** Absent for `hyve workflow run` without a cluster. */
  cluster?: Cluster;
  /** The hook's name, or absent when a user runs the workflow. */
  hook?: string;
  /** `--set`. */
  inputs?: Variables;
  /** Without one, steps get an empty kubeconfig, never the ambient one. */
  kubeconfig?: Kubeconfig;
  executor: Executor;
  timeouts: Timeouts;
  /** The repository's root, if there is one. */
  root?: string;
  /** For an action's `with.file`. */
  readFile(source: string): Promise<SourceFile>;
  /** For `secretsFrom`. An absent cluster is the workflow's own. */
  readSecret(from: SecretAddress): Promise<KubeObject | undefined>;
}

export interface SecretAddress {
  cluster?: string;
  namespace?: string;
  name: string;
}
