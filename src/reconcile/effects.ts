import type { Kubeconfig } from "../kube/contract.ts";
import type { Hook } from "../model/cluster.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Status } from "../plugin/mod.ts";
import { heldBy, intended, withHeld } from "./inventory.ts";
import type { Link } from "./link.ts";
import type { Observation } from "./observe.ts";
import type { Removal } from "./remove.ts";
import type { Site } from "./site.ts";

export type Provisioning = "create" | "delete" | "scale";

/**
 * All that a cluster's cycle does to the world. The cycle is written once, against this. A real
 * run performs these (perform.ts); a dry run only says so, and has nothing to perform them with.
 */
export interface Effects {
  readonly dryRun: boolean;
  /** Stores `site.state`, if it differs from what is stored. */
  save(): Promise<void>;
  /** Keeps a copy of the stored state, before something in it is lost. */
  archive(): Promise<void>;
  operate(operation: Provisioning): Promise<void>;
  /** Follows a create that outlived an earlier process. False if there is none. */
  resumeCreate(): Promise<boolean>;
  statusAfter(operation: "create" | "delete"): Promise<Status>;
  runWorkflow(hook: Hook, workflow: Workflow, kubeconfig: Kubeconfig | undefined): Promise<void>;
  /** Removes the definition, then the state. */
  forget(): Promise<void>;
  apply(observation: Observation, link: Link): Promise<void>;
  remove(removal: Removal, link: Link): Promise<void>;
  dropEntry(name: string): Promise<void>;
}

export function preview(site: Site): Effects {
  const nothing = (): Promise<void> => Promise.resolve();
  const planned = (step: string, workflow?: string): Promise<void> =>
    Promise.resolve(site.reporter.emit({ type: "step.planned", step, workflow }));
  return {
    dryRun: true,
    save: nothing,
    archive: nothing,
    operate: (operation) => planned(operation),
    resumeCreate: () => Promise.resolve(false),
    statusAfter(operation): Promise<Status> {
      site.imagined = operation === "create";
      return site.assumeStatus(operation === "create" ? "ACTIVE" : "NOT_FOUND");
    },
    runWorkflow: (hook, workflow) => planned(hook, workflow.metadata.name),
    forget: () => planned("forget"),
    apply(seen): Promise<void> {
      // Pruning goes by the record, which tells it what this apply would leave behind.
      const { name } = seen.entry;
      site.state = withHeld(site.state, name, intended(seen, heldBy(site.state, name)));
      return nothing();
    },
    remove: nothing,
    dropEntry: nothing,
  };
}
