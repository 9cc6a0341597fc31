import type { Kubeconfig } from "../kube/contract.ts";
import type { Cluster } from "../model/cluster.ts";
import { attempt, HyveError } from "../model/errors.ts";
import { type ClusterState, emptyState } from "../model/state.ts";
import type { Driver, OperationCall } from "../module/contract.ts";
import { loadDriver } from "../module/driver.ts";
import type { Status } from "../plugin/mod.ts";
import { type Reporter, scoped, type Step } from "../report/events.ts";
import { isUnwanted, readStatus } from "./decide.ts";
import { findCycle } from "../model/graph.ts";
import { upgradeState } from "./record.ts";
import type { Run } from "./run.ts";

/** One cluster during one run: what is known of it, and the ways to ask its module for more. */
export class Site {
  readonly reporter: Reporter;
  /** Marked for deletion, or expired. */
  readonly unwanted: boolean;
  /** Its definition is gone, and `cluster` was rebuilt from its state. */
  readonly orphan: boolean;
  /** Valid once `load` has settled. The cycle replaces it, and its effects store it. */
  state: ClusterState = emptyState();
  /** A dry run would have created it, so nothing can be asked of it. */
  imagined = false;
  #loaded: Promise<void> | undefined;
  #driver: Promise<Driver> | undefined;
  #status: Promise<Status> | undefined;
  #kubeconfig: Promise<Kubeconfig | undefined> | undefined;

  constructor(readonly run: Run, readonly cluster: Cluster, { orphan = false } = {}) {
    this.reporter = scoped(run.planner.reporter, { cluster: cluster.name });
    this.unwanted = isUnwanted(cluster, run.startedAt);
    this.orphan = orphan;
  }

  get name(): string {
    return this.cluster.name;
  }

  load(): Promise<void> {
    return this.#loaded ??= this.run.planner.state.load(this.name).then((stored) => {
      this.state = upgradeState(stored ?? this.cluster.inlineState ?? emptyState());
    });
  }

  driver(): Promise<Driver> {
    const { definitions, registry, executor, environment, settings } = this.run.planner;
    return this.#driver ??= loadDriver(this.cluster, {
      registry,
      executor,
      variables: environment.variables,
      timeouts: settings.timeouts,
      moduleDirectory: (driver) => definitions.module(driver, this.cluster),
    });
  }

  /** Whether Hyve creates and destroys it, rather than only reaching it. */
  async provisioned(): Promise<boolean> {
    return !this.cluster.primary && (await this.driver()).provisions;
  }

  /** The cluster's own choice, over its module's. */
  async mgmtName(): Promise<string | undefined> {
    return this.cluster.mgmtCluster ?? (await this.driver()).mgmtCluster;
  }

  async mgmt(): Promise<Site | undefined> {
    const name = await this.mgmtName();
    if (name === undefined) return undefined;
    return await attempt("Cannot find the mgmtCluster", () => this.need(name));
  }

  /** Only a cluster that is on its way out may still lean on one whose definition is gone. */
  need(reference: string): Site {
    const site = this.run.lookup(reference, this.cluster);
    if (!site || (site.orphan && !this.unwanted)) throw this.run.missing(reference);
    return site;
  }

  /** The latest status of this run. */
  status(): Promise<Status> {
    return this.#status ?? this.askStatus();
  }

  askStatus(): Promise<Status> {
    return this.#status = (async () => {
      const [driver, call] = [await this.driver(), await this.call()];
      const outputs = driver.has("status")
        ? await this.step({ step: "status" }, () => driver.run("status", call))
        : undefined;
      return readStatus(outputs, await this.provisioned());
    })();
  }

  /** For a dry run, which cannot ask what follows from the operations that it skipped. */
  assumeStatus(status: Status): Promise<Status> {
    return this.#status = Promise.resolve(status);
  }

  /** What auth gives in this run, or nothing if the module has no auth. */
  kubeconfig(): Promise<Kubeconfig | undefined> {
    return this.#kubeconfig ??= this.driver().then((driver) =>
      driver.has("auth") && !this.imagined ? this.authenticate() : undefined
    );
  }

  async authenticate(method?: string): Promise<Kubeconfig> {
    const [driver, call] = [await this.driver(), await this.call()];
    return await this.step({ step: "auth" }, () => driver.authenticate(call, method));
  }

  /** What every operation and hook is given. */
  async call(): Promise<OperationCall> {
    await this.load();
    return {
      mgmtKubeconfig: await this.#mgmtKubeconfig(),
      outputs: this.state.driverOutputs,
      signal: this.run.planner.signal,
      reporter: this.reporter,
    };
  }

  async step<T>(step: Step, work: () => Promise<T>): Promise<T> {
    this.run.planner.signal.throwIfAborted();
    const start = performance.now();
    this.reporter.emit({ type: "step.started", ...step });
    const result = await work();
    const durationMs = Math.round(performance.now() - start);
    this.reporter.emit({ type: "step.finished", ...step, durationMs });
    return result;
  }

  async #mgmtKubeconfig(): Promise<string | undefined> {
    const mgmt = await this.mgmt();
    if (!mgmt) return undefined;
    return await attempt(`Cannot reach the mgmtCluster "${mgmt.name}"`, async () => {
      const { executor } = this.run.planner;
      if (mgmt.cluster.primary && executor.hostKubeconfig) return await executor.hostKubeconfig();
      await refuseCycle(this, async (site) => [await site.mgmt()].filter((next) => !!next));
      const kubeconfig = await mgmt.kubeconfig();
      if (kubeconfig) return kubeconfig.text;
      throw new HyveError("Its module has no auth operation", {
        hint: "Add auth.yaml or auth.sh to that module.",
      });
    });
  }
}

export async function refuseCycle(
  site: Site,
  needs: (site: Site) => Promise<Site[]>,
): Promise<void> {
  const cycle = await findCycle(site, (next) => needs(next).catch(() => []));
  if (!cycle) return;
  throw new HyveError(
    `Clusters need each other in a cycle: ${cycle.map((s) => s.name).join(" → ")}`,
    {
      hint: "Take one of them out of dependsOn or mgmtCluster.",
    },
  );
}
