// The engine's entry. docs/architecture.md follows a run from here to the cluster.
import type { Connection, KubeWriter } from "../kube/contract.ts";
import { dryRunEffects, dryRunState } from "./dry_run.ts";
import type { RunSummary } from "./fleet/outcomes.ts";
import { runFleet } from "./fleet/run.ts";
import { liveEffects } from "./live_effects.ts";
import type { Engine, Planner, RunOptions } from "./ports.ts";

export type { RunSummary };

/** Makes the selected clusters equal to their definitions. */
export function reconcile(engine: Engine, options: RunOptions = {}): Promise<RunSummary> {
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
    openState: ({ name, inlineState }, { revision }) =>
      engine.state.open(name, inlineState, { revision, allowOlder: options.allowOlder }),
    effects: (context) =>
      liveEffects(context, {
        definitions: engine.definitions,
        writer: async () => writers.get(await context.access.connection(context.cluster))!,
      }),
  });
}

/** Reports what `reconcile` would do. It takes no lock, and has nothing to write with. */
export function plan(planner: Planner, options: RunOptions = {}): Promise<RunSummary> {
  return runFleet(planner, options, {
    dryRun: true,
    openState: async ({ name, inlineState }) =>
      dryRunState(await planner.state.load(name, inlineState)),
    effects: dryRunEffects,
  });
}
