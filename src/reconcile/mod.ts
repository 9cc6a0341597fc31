import pLimit from "p-limit";
import { type Problem, problemsOf, ResourceError } from "../model/errors.ts";
import { isChange, type Outcome, type Reporter, type Scope } from "../report/events.ts";
import { type Effects, preview } from "./effects.ts";
import { type Ending, Lifecycle } from "./lifecycle.ts";
import { obstacle, predecessors } from "./needs.ts";
import { Performer } from "./perform.ts";
import type { Engine, Planner, RunOptions } from "./ports.ts";
import { Run } from "./run.ts";
import { select } from "./selection.ts";
import type { Site } from "./site.ts";

export interface RunSummary {
  failed: boolean;
  /** Something was changed, or in a dry run would be. */
  changed: boolean;
  outcomes: Map<string, Outcome>;
}

type Result = Ending | { state: "failed" };

/** Makes the selected clusters equal to their definitions, holding the lock meanwhile. */
export async function reconcile(engine: Engine, options: RunOptions = {}): Promise<RunSummary> {
  await using _lock = await engine.state.lock();
  return await new Fleet(engine, false, (site) => new Performer(engine, site)).run(options);
}

/** Reports what `reconcile` would do. */
export function plan(planner: Planner, options: RunOptions = {}): Promise<RunSummary> {
  return new Fleet(planner, true, preview).run(options);
}

/** Runs each cluster's cycle once, many at a time, in the order that their needs allow. */
class Fleet {
  readonly #outcomes = new Map<string, Outcome>();
  readonly #changed = new Set<string | undefined>();
  readonly #finished = new Map<Site, Result["state"]>();

  readonly #reporter: Reporter = {
    conceal: (value) => this.planner.reporter.conceal(value),
    emit: (event) => {
      if (isChange(event)) this.#changed.add(event.cluster);
      this.planner.reporter.emit(event);
    },
  };

  constructor(
    private readonly planner: Planner,
    private readonly dryRun: boolean,
    private readonly effectsOf: (site: Site) => Effects,
  ) {}

  async run(options: RunOptions): Promise<RunSummary> {
    const { planner, dryRun } = this;
    const { emit } = this.#reporter;
    const start = performance.now();
    const definitions = await planner.definitions.list();
    const run = new Run({ ...planner, reporter: this.#reporter }, definitions, options);
    const { sites, refused, warnings } = await select(run);

    const byName = Map.groupBy(refused, ({ name, origin }) => name ?? origin);
    emit({
      type: "run.started",
      dryRun,
      clusters: [...sites.map(({ name }) => name), ...byName.keys()],
    });
    for (const { cluster, problem } of warnings) emit({ type: "warning", cluster, ...problem });
    for (const [cluster, files] of byName) {
      const problems = files.flatMap((file) => file.problems);
      await this.#report(
        cluster,
        [],
        () => Promise.resolve(this.#fail(run, { cluster }, problems)),
      );
    }
    await this.#schedule(run, sites);

    emit({ type: "run.finished", dryRun, durationMs: Math.round(performance.now() - start) });
    return {
      failed: run.failed.size > 0,
      changed: this.#changed.size > 0,
      outcomes: this.#outcomes,
    };
  }

  async #schedule(run: Run, sites: Site[]): Promise<void> {
    const order = new Map(sites.map((site) => [site, predecessors(site, sites)]));
    // Knowing the whole order first lets clusters start in the order of their files.
    await Promise.allSettled(order.values());
    const limit = pLimit(run.concurrency);
    const cycles = new Map<Site, Promise<void>>();
    const start = (site: Site): Promise<void> =>
      cycles.getOrInsertComputed(site, async () => {
        const before = order.get(site)!;
        await Promise.all((await before.catch(() => [])).map(start));
        await limit(async () => {
          const resources = site.cluster.resources.filter((entry) => !entry.delete).map((
            { name },
          ) => name);
          const { state } = await this.#report(
            site.name,
            resources,
            () => this.#cycle(site, before),
          );
          this.#finished.set(site, state);
        });
      });
    await Promise.all(sites.map(start));
  }

  async #cycle(site: Site, ordered: Promise<unknown>): Promise<Result> {
    const skip = this.#reasonToSkip(site);
    if (skip) return { state: "skipped", reason: skip };
    try {
      await site.load();
      // Only its files are left, and removing those takes neither module nor other clusters.
      if (!(site.state.gone && site.unwanted)) {
        await ordered;
        await site.driver();
        const reason = await obstacle(site, this.#finished);
        if (reason) return { state: "waiting", reason };
      }
      return await new Lifecycle(site, this.effectsOf(site)).run();
    } catch (error) {
      const resource = error instanceof ResourceError ? error.resource : undefined;
      return this.#fail(site.run, { cluster: site.name, resource }, problemsOf(error));
    }
  }

  #reasonToSkip({ cluster, run, reporter }: Site): string | undefined {
    if (this.planner.signal.aborted) return "interrupted";
    if (run.halted) return run.halted;
    if (cluster.pause) return "paused";
    if (cluster.driver || !cluster.primary || this.planner.executor.hostKubeconfig) {
      return undefined;
    }
    reporter.emit({
      type: "warning",
      message:
        `A cluster with "access.method: primary" and no driver is only reachable in cluster mode`,
      hint: "To manage it from here, give it a driver such as plugin:kubeconfig.",
    });
    return "it has no driver";
  }

  #fail(run: Run, scope: Scope & { cluster: string }, problems: readonly Problem[]): Result {
    for (const problem of problems) this.#reporter.emit({ type: "error", ...scope, ...problem });
    run.failed.add(scope.cluster);
    return { state: "failed" };
  }

  async #report(
    cluster: string,
    resources: string[],
    cycle: () => Promise<Result>,
  ): Promise<Result> {
    const start = performance.now();
    this.#reporter.emit({ type: "cluster.started", cluster, resources });
    const result = await cycle();
    const outcome = this.#outcomeOf(cluster, result);
    this.#outcomes.set(cluster, outcome);
    this.#reporter.emit({
      type: "cluster.finished",
      cluster,
      outcome,
      durationMs: Math.round(performance.now() - start),
      ...("reason" in result && { reason: result.reason }),
    });
    return result;
  }

  #outcomeOf(cluster: string, { state }: Result): Outcome {
    if (state === "gone") return this.dryRun ? "changed" : "deleted";
    if (state === "settled") return this.#changed.has(cluster) ? "changed" : "in-sync";
    return state;
  }
}
