import { join } from "node:path";
import type { Connection, Kubeconfig } from "../kube/contract.ts";
import { type Cluster, isDeleting } from "../model/cluster.ts";
import { attempt, HyveError } from "../model/errors.ts";
import type { ClusterIdentity, ClusterState } from "../model/state.ts";
import type { Driver, OperationCall } from "../module/contract.ts";
import { loadDriver } from "../module/driver.ts";
import type { Status } from "../plugin/mod.ts";
import { reportStep, scoped } from "../report/events.ts";
import { referencedVariables, resolveOutputs } from "../secrets/outputs.ts";
import { readStatus } from "./cluster/decide.ts";
import { refuseOtherCluster } from "./cluster/identity.ts";
import { refuseCycle } from "./fleet/cycles.ts";
import type { Planner, StateHandle } from "./ports.ts";
import { lookup, missingCluster, type Snapshot } from "./snapshot.ts";
import { type ClusterEnvironment, FleetVariables } from "./secrets/variables.ts";

/** What is known of a cluster until it is created or deleted. */
interface Answers {
  status?: Promise<Status>;
  auth?: Promise<Kubeconfig | undefined>;
  identity?: Promise<ClusterIdentity>;
  connection?: Promise<Connection>;
  /** A dry run would have created it, so nothing can be asked of it. */
  notYetCreated?: boolean;
}

export interface AccessOptions {
  /** The states that this run has opened. Any other is read from the store. */
  states?: ReadonlyMap<Cluster, Pick<StateHandle, "current" | "lost">>;
  noCache?: boolean;
  /** Those of another access in the same run, so that no source is read twice. */
  variables?: FleetVariables;
}

/**
 * The only cache of modules, variables, status, auth and connections in a run. It cannot change a
 * cluster, and gives no access to one that is not the cluster that the state describes.
 */
export class ClusterAccess {
  readonly variables: FleetVariables;
  readonly #environments = new Map<Cluster, Promise<ClusterEnvironment>>();
  readonly #drivers = new Map<Cluster, Promise<Driver>>();
  readonly #storedStates = new Map<Cluster, Promise<ClusterState>>();
  readonly #answers = new Map<Cluster, Answers>();
  readonly #mgmtClusters = new Set<Cluster>();

  constructor(
    private readonly planner: Omit<Planner, "definitions">,
    private readonly snapshot: Snapshot,
    private readonly options: AccessOptions = {},
  ) {
    this.variables = options.variables ?? new FleetVariables(planner, snapshot);
  }

  async state(cluster: Cluster): Promise<ClusterState> {
    return this.options.states?.get(cluster)?.current ??
      await this.#storedStates.getOrInsertComputed(
        cluster,
        () => this.planner.state.load(cluster.name, cluster.inlineState),
      );
  }

  /** Aborted when the run is, or when it loses the cluster's lock. */
  signal(cluster: Cluster): AbortSignal {
    const { signal } = this.planner;
    const lost = this.options.states?.get(cluster)?.lost;
    return lost ? AbortSignal.any([signal, lost]) : signal;
  }

  /** Reads the cluster's `envFrom`, and conceals its secrets. */
  environment(cluster: Cluster): Promise<ClusterEnvironment> {
    return this.#environments.getOrInsertComputed(
      cluster,
      async () =>
        await this.variables.load(cluster, {
          referenced: referencedVariables(await this.state(cluster)),
          planned: this.options.states?.has(cluster) ?? false,
        }),
    );
  }

  /** The stored outputs, with their secrets filled in. */
  async outputs(cluster: Cluster): Promise<Record<string, string>> {
    const { variables } = await this.environment(cluster);
    return resolveOutputs(await this.state(cluster), variables);
  }

  driver(cluster: Cluster): Promise<Driver> {
    const { registry, executor, settings } = this.planner;
    return this.#drivers.getOrInsertComputed(cluster, () =>
      loadDriver(cluster, {
        registry,
        executor,
        timeouts: settings.timeouts,
        moduleDirectory: (driver) => this.snapshot.files.module(driver, cluster),
      }));
  }

  /** The cluster's own choice, over its module's. */
  async mgmtName(cluster: Cluster): Promise<string | undefined> {
    return cluster.mgmtCluster ?? (await this.driver(cluster)).mgmtCluster;
  }

  async mgmt(cluster: Cluster): Promise<Cluster | undefined> {
    const name = await this.mgmtName(cluster);
    if (name === undefined) return undefined;
    const mgmt = await attempt("Cannot find the mgmtCluster", () => this.dependency(cluster, name));
    this.#mgmtClusters.add(mgmt);
    return mgmt;
  }

  /** Whether it is the `mgmt` of a cluster of this run. A run asks that of all before it starts. */
  isMgmt(cluster: Cluster): boolean {
    return this.#mgmtClusters.has(cluster);
  }

  /** Only a cluster that is being deleted may still depend on one whose definition is gone. */
  dependency(cluster: Cluster, reference: string): Cluster {
    const other = lookup(this.snapshot, reference, cluster);
    if (other && (!other.orphan || isDeleting(cluster, this.snapshot.takenAt))) return other;
    throw missingCluster(this.snapshot, reference);
  }

  /** What every operation and hook is given. */
  async operationCall(cluster: Cluster): Promise<OperationCall> {
    return {
      variables: (await this.environment(cluster)).variables,
      mgmtKubeconfig: await this.#mgmtKubeconfig(cluster),
      outputs: await this.outputs(cluster),
      signal: this.signal(cluster),
      reporter: scoped(this.planner.reporter, { cluster: cluster.name }),
    };
  }

  status(cluster: Cluster): Promise<Status> {
    return this.#answersOf(cluster).status ??= (async () => {
      const [driver, call] = [await this.driver(cluster), await this.operationCall(cluster)];
      const outputs = driver.has("status")
        ? await reportStep(call, { step: "status" }, () => driver.run("status", call))
        : undefined;
      return readStatus(outputs, driver.provisions);
    })();
  }

  /** Runs auth afresh. The cluster that it leads to is not checked. */
  async authenticate(cluster: Cluster, method?: string): Promise<Kubeconfig> {
    const [driver, call] = [await this.driver(cluster), await this.operationCall(cluster)];
    return await reportStep(call, { step: "auth" }, () => driver.authenticate(call, method));
  }

  /** What auth gave in this run, not yet checked. `undefined` if the module has no auth. */
  auth(cluster: Cluster): Promise<Kubeconfig | undefined> {
    const answers = this.#answersOf(cluster);
    return answers.auth ??= this.driver(cluster).then(async (driver) => {
      if (!driver.has("auth") || answers.notYetCreated) return undefined;
      const kubeconfig = await this.authenticate(cluster);
      return await this.planner.executor.shareLogin?.(kubeconfig, cluster) ?? kubeconfig;
    });
  }

  /** The same, for a script. It rejects if it leads to another cluster than the state's. */
  async kubeconfig(cluster: Cluster): Promise<Kubeconfig | undefined> {
    const kubeconfig = await this.auth(cluster);
    if (kubeconfig && (await this.state(cluster)).identity) await this.#verify(cluster);
    return kubeconfig;
  }

  /** Which cluster auth leads to. */
  identity(cluster: Cluster): Promise<ClusterIdentity> {
    const answers = this.#answersOf(cluster);
    return answers.identity ??= (async () => {
      if (answers.connection) return await (await answers.connection).reader.identity();
      await using connection = await this.#connect(cluster);
      return await connection.reader.identity();
    })().catch((error: unknown) => {
      answers.identity = undefined;
      throw error;
    });
  }

  /** The connection of the cluster's own cycle, which ends it with `disconnect`. */
  async connection(cluster: Cluster): Promise<Connection> {
    const connection = this.#answersOf(cluster).connection ??= this.#connect(cluster);
    await Promise.all([connection, this.#verify(cluster)]);
    return await connection;
  }

  async disconnect(cluster: Cluster): Promise<void> {
    const answers = this.#answersOf(cluster);
    const connection = answers.connection;
    answers.connection = undefined;
    await (await connection?.catch(() => undefined))?.[Symbol.asyncDispose]();
  }

  /** A connection for the caller alone, since the cluster's own cycle may end at any moment. */
  async openConnection(cluster: Cluster): Promise<Connection> {
    await this.kubeconfig(cluster);
    return await this.#connect(cluster);
  }

  /** After a create or a delete, all earlier answers are about another cluster. */
  invalidate(cluster: Cluster): void {
    this.#answers.delete(cluster);
  }

  /** For a dry run, which cannot ask what follows from the operations that it skips. */
  assume(cluster: Cluster, status: Status, { notYetCreated = false } = {}): void {
    this.#answers.set(cluster, { status: Promise.resolve(status), notYetCreated });
  }

  isNotYetCreated(cluster: Cluster): boolean {
    return this.#answersOf(cluster).notYetCreated ?? false;
  }

  #answersOf(cluster: Cluster): Answers {
    return this.#answers.getOrInsertComputed(cluster, () => ({}));
  }

  async #verify(cluster: Cluster): Promise<void> {
    refuseOtherCluster(cluster, await this.identity(cluster), await this.state(cluster));
  }

  async #connect(cluster: Cluster): Promise<Connection> {
    const kubeconfig = await this.auth(cluster);
    if (!kubeconfig) {
      throw new HyveError("The cluster's module has no auth operation", {
        hint: "Add auth.yaml or auth.sh to the module, so that Hyve can reach the cluster.",
      });
    }
    const { settings, reporter } = this.planner;
    return await this.planner.connect({
      kubeconfig,
      variables: (await this.environment(cluster)).toolVariables,
      timeoutMs: settings.timeouts.api,
      cache: {
        file: join(settings.cacheDirectory, "verified", `${cluster.name}.json`),
        trusted: !this.options.noCache,
      },
      signal: this.signal(cluster),
      reporter: scoped(reporter, { cluster: cluster.name }),
    });
  }

  async #mgmtKubeconfig(cluster: Cluster): Promise<string | undefined> {
    const mgmt = await this.mgmt(cluster);
    if (!mgmt) return undefined;
    return await attempt(`Cannot reach the mgmtCluster "${mgmt.name}"`, async () => {
      const { executor } = this.planner;
      if (mgmt.primary && executor.hostKubeconfig) return await executor.hostKubeconfig();
      await refuseCycle(cluster, async (next) => [await this.mgmt(next)].filter((it) => !!it));
      const kubeconfig = await this.kubeconfig(mgmt);
      if (kubeconfig) return kubeconfig.text;
      throw new HyveError("Its module has no auth operation", {
        hint: "Add auth.yaml or auth.sh to that module.",
      });
    });
  }
}
