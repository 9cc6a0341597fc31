import pLimit from "p-limit";
import type { Cluster, ResourceEntry } from "../model/cluster.ts";
import { HyveError } from "../model/errors.ts";
import { hint, LIST_CLUSTERS, VALIDATION } from "../model/hints.ts";
import type { DefinitionSet, Planner, RunOptions } from "./ports.ts";
import { Site } from "./site.ts";

const DEFAULT_CONCURRENCY = 8;

export interface Skipped {
  state: "skipped";
  reason: string;
}

/** What the clusters of one run share. */
export class Run {
  /** The same instant decides every cluster's expiry. */
  readonly startedAt: Date = new Date();
  readonly concurrency: number;
  /** Existing scripts may share temporary files, so they take turns unless the user says not to. */
  readonly inTurn: <T>(work: () => Promise<T>) => Promise<T>;
  /** The names of the clusters that have failed so far. */
  readonly failed: Set<string> = new Set();
  readonly #provisioning: <T>(work: () => Promise<T>) => Promise<T>;
  readonly #clusters: Map<string, Cluster>;
  readonly #sites = new Map<Cluster, Site>();
  /** Clusters that have a state and no definition. */
  readonly #orphans = new Map<string, Site>();
  readonly #shared = new Map<string, Promise<unknown>>();

  constructor(
    readonly planner: Planner,
    readonly definitions: DefinitionSet,
    readonly options: RunOptions = {},
  ) {
    const chosen = options.concurrency ?? planner.settings.concurrency;
    this.concurrency = chosen ?? DEFAULT_CONCURRENCY;
    this.inTurn = pLimit(chosen ?? 1);
    this.#provisioning = pLimit(options.maxFailures === undefined ? Infinity : chosen ?? 1);
    this.#clusters = new Map(definitions.clusters.map((cluster) => [cluster.name, cluster]));
    for (const { resources } of definitions.clusters) concealVariables(resources, planner);
  }

  site(cluster: Cluster): Site {
    return this.#sites.getOrInsertComputed(cluster, () => new Site(this, cluster));
  }

  /** Adds a cluster that is known only from its state. */
  addOrphan(cluster: Cluster): Site {
    const site = new Site(this, cluster, { orphan: true });
    this.#orphans.set(cluster.name, site);
    return site;
  }

  get orphans(): Site[] {
    return [...this.#orphans.values()];
  }

  /** What a `dependsOn`, `mgmtCluster` or `secretsFrom` of `from` refers to. */
  lookup(reference: string, from?: Cluster): Site | undefined {
    const cluster = this.#clusters.get(reference) ??
      (from && this.planner.definitions.resolve?.(reference, from));
    return cluster ? this.site(cluster) : this.#orphans.get(reference);
  }

  /** Why no usable cluster has this name. */
  missing(name: string): HyveError {
    const broken = this.definitions.broken.find((definition) => definition.name === name);
    if (broken) {
      return new HyveError(`The definition of cluster "${name}" has errors`, {
        hint: hint`Correct ${broken.origin}; ${VALIDATION} says what is wrong.`,
      });
    }
    const names = [...this.#clusters.keys()];
    return new HyveError(`No cluster is named "${name}"`, {
      hint: names.length > 0 && names.length <= 20
        ? `The clusters are: ${names.join(", ")}.`
        : hint`Check the name against ${LIST_CLUSTERS}.`,
    });
  }

  /** Why nothing more may start, once `--max-failures` is reached. */
  get halted(): string | undefined {
    if (this.failed.size < (this.options.maxFailures ?? Infinity)) return undefined;
    return `${this.failed.size} cluster(s) have failed (--max-failures)`;
  }

  /** A create, delete or scale that waited for its turn is dropped if too many failed meanwhile. */
  unlessHalted<T>({ name }: Site, work: () => Promise<T>): Promise<T | Skipped> {
    return this.#provisioning<T | Skipped>(async () => {
      if (this.halted) return { state: "skipped", reason: this.halted };
      try {
        return await work();
      } catch (error) {
        this.failed.add(name); // Before the next gets its turn.
        throw error;
      }
    });
  }

  /** Does `work` once, however many clusters ask for `key`. */
  once<T>(key: string, work: () => Promise<T>): Promise<T> {
    return this.#shared.getOrInsertComputed(key, async () => await work()) as Promise<T>;
  }
}

/** Every script sees every variable, and may print one long before its entry is read. */
function concealVariables(
  entries: ResourceEntry[],
  { registry, environment, reporter }: Planner,
): void {
  for (const { kind, spec } of entries) {
    try {
      for (const name of registry.kinds.get(kind)?.definition.secrets?.(spec) ?? []) {
        reporter.conceal(environment.variables[name] ?? "");
      }
    } catch {
      // The spec of an entry that is marked for deletion is unchecked, and may be anything.
    }
  }
}
