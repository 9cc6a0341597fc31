import type { Kubeconfig } from "../kube/contract.ts";
import type { Cluster } from "../model/cluster.ts";
import type { Variables } from "../model/config.ts";
import { attempt, InputError } from "../model/errors.ts";
import type { ClusterState } from "../model/state.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Outputs } from "../module/executor.ts";
import type { Status } from "../plugin/mod.ts";
import { refuseIfNeeded } from "./needs.ts";
import type { DefinitionSet, Planner } from "./ports.ts";
import { Run } from "./run.ts";
import { refuseUnknownNames } from "./selection.ts";
import { runWorkflowOn } from "./workflows.ts";

/** Reaches single clusters outside a reconcile, in the way that a cycle does. */
export class Access {
  private constructor(private readonly run: Run) {}

  static async open(planner: Planner): Promise<Access> {
    return new Access(new Run(planner, await planner.definitions.list()));
  }

  get clusters(): Cluster[] {
    return this.run.definitions.clusters;
  }

  get broken(): DefinitionSet["broken"] {
    return this.run.definitions.broken;
  }

  cluster(name: string): Cluster {
    refuseUnknownNames(this.run, [name]);
    const cluster = this.clusters.find((cluster) => cluster.name === name);
    if (cluster) return cluster;
    const [first = this.run.missing(name).problem, ...rest] = this.broken
      .filter((file) => file.name === name).flatMap((file) => file.problems);
    throw new InputError([first, ...rest]);
  }

  async state(cluster: Cluster): Promise<ClusterState> {
    const site = this.run.site(cluster);
    await site.load();
    return site.state;
  }

  status(cluster: Cluster): Promise<Status> {
    return attempt(
      `Cannot get the status of cluster "${cluster.name}"`,
      () => this.run.site(cluster).status(),
    );
  }

  kubeconfig(cluster: Cluster, method?: string): Promise<Kubeconfig> {
    return attempt(
      `Cannot get access to cluster "${cluster.name}"`,
      () => this.run.site(cluster).authenticate(method),
    );
  }

  refuseIfNeeded(cluster: Cluster): Promise<void> {
    return refuseIfNeeded(this.run.site(cluster));
  }

  /** Empty if the module has no such operation. */
  describe(cluster: Cluster): Promise<Outputs> {
    const site = this.run.site(cluster);
    return attempt(`Cannot describe cluster "${cluster.name}"`, async () => {
      const [driver, call] = [await site.driver(), await site.call()];
      if (!driver.has("describe")) return {};
      return await site.step({ step: "describe" }, () => driver.run("describe", call));
    });
  }

  async runWorkflow(
    workflow: Workflow,
    { cluster, inputs }: { cluster?: Cluster; inputs?: Variables } = {},
  ): Promise<Outputs> {
    const site = cluster && this.run.site(cluster);
    const kubeconfig = site &&
      await attempt(`Cannot get access to cluster "${site.name}"`, () => site.kubeconfig());
    return await runWorkflowOn(this.run, workflow, { site, kubeconfig, inputs });
  }
}
