import type { Hook } from "../model/cluster.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Kubeconfig } from "../kube/contract.ts";
import type { ObjectRef } from "../plugin/mod.ts";
import type { KnownPlan } from "./resources/entry_plan.ts";
import type { LiveRef } from "./deletion/decide.ts";
import type { Removal } from "./deletion/remove.ts";
import type { ResourceContext } from "./resources/context.ts";

export type Provisioning = "create" | "delete" | "scale";

/**
 * All that a cluster's cycle does to the world. The cycle is written once, against this. A real run
 * has live_effects.ts. A dry run has dry_run.ts, which only reports.
 */
export interface Effects {
  readonly dryRun: boolean;
  /** Keeps a copy of the stored state, before something in it is lost. */
  archiveState(): Promise<void>;
  /** After a create or a delete, the cluster's status and auth are asked for anew. */
  operate(operation: Provisioning): Promise<void>;
  /** Follows a create that outlived an earlier process. False if there is none. */
  resumeCreate(): Promise<boolean>;
  runWorkflow(hook: Hook, workflow: Workflow, kubeconfig: Kubeconfig | undefined): Promise<void>;
  /** Removes the definition, then the state. */
  forget(): Promise<void>;
  /**
   * Rejects unless the cluster then shows the entry as planned, with `deletions` gone. Gives the
   * plan as it stands afterwards.
   */
  apply(
    plan: KnownPlan,
    deletions: readonly LiveRef[],
    resources: ResourceContext,
  ): Promise<KnownPlan>;
  waitUntilReady(objects: readonly ObjectRef[], timeoutMs: number): Promise<void>;
  /** Rejects unless it is then gone. Gives the objects that a managed kind left in place. */
  remove(removal: Removal, resources: ResourceContext): Promise<ObjectRef[]>;
  /** Takes an entry that is marked for deletion out of the definition. */
  dropEntry(name: string): Promise<void>;
}
