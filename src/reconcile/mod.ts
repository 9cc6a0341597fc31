// The engine's entry. docs/architecture.md follows a run from here to the cluster.
import type { Connection, KubeWriter } from "../kube/contract.ts";
import type { ClusterContext } from "./cluster/context.ts";
import type { Effects } from "./effects.ts";
import { ChangesUnderWay } from "./rollout/changes_under_way.ts";
import { dryRunEffects, dryRunState } from "./dry_run.ts";
import type { RunSummary } from "./fleet/outcomes.ts";
import { runFleet } from "./fleet/run.ts";
import { liveEffects } from "./live_effects.ts";
import type { Engine, Planner, RunOptions } from "./ports.ts";

export type { RunSummary };

/** Lets a saved plan look at each effect of a cluster before it happens. */
export type WrapEffects = (effects: Effects, context: Omit<ClusterContext, "effects">) => Effects;

/** Makes the selected clusters equal to their definitions. */
export function reconcile(
  engine: Engine,
  options: RunOptions = {},
  wrap: WrapEffects = (effects) => effects,
): Promise<RunSummary> {
  // Planning gets each connection without its writer, which only the live effects can look up.
  const { connectWritable, ...planner } = engine;
  const writers = new WeakMap<Connection, KubeWriter>();
  const connect: Planner["connect"] = async (options) => {
    const { connection, writer } = await connectWritable(options);
    writers.set(connection, writer);
    return connection;
  };
  return runFleet({ ...planner, connect }, options, {
    dryRun: false,
    changesUnderWay: engine.changesUnderWay ?? new ChangesUnderWay(),
    openState: ({ name, inlineState }, { revision }) =>
      engine.state.open(name, inlineState, { revision, allowOlder: options.allowOlder }),
    effects: (context) =>
      wrap(
        liveEffects(context, {
          definitions: engine.definitions,
          writer: async () => writers.get(await context.access.connection(context.cluster))!,
        }),
        context,
      ),
  });
}

/** Reports what `reconcile` would do. It takes no lock, and has nothing to write with. */
export function plan(
  planner: Planner,
  options: RunOptions = {},
  wrap: WrapEffects = (effects) => effects,
): Promise<RunSummary> {
  return runFleet(planner, options, {
    dryRun: true,
    openState: async ({ name, inlineState }) =>
      dryRunState(await planner.state.load(name, inlineState)),
    effects: (context) => wrap(dryRunEffects(context), context),
  });
}
