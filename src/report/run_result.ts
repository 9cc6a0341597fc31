import { CycleResult } from "./cycle_result.ts";
import type { Listener } from "./events.ts";
import { describeStage } from "./text.ts";

/** A run's events, gathered by cluster for the views that are printed at its end. */
export class RunResult {
  /** By name, in the order in which the run named them. */
  readonly clusters = new Map<string, CycleResult>();
  /** What belongs to no cluster of the run. */
  readonly general = new CycleResult();
  dryRun = false;

  readonly record: Listener = (event) => {
    if (event.type === "run.started") {
      this.dryRun = event.dryRun;
      for (const name of event.clusters) this.clusters.set(name, new CycleResult());
    }
    (this.clusters.get(event.cluster ?? "") ?? this.general).record(event);
  };
}

/** The clusters of each stage of a rollout, in order. Without a rollout, one part has them all. */
export function byStage(
  { clusters }: RunResult,
): { title?: string; clusters: RunResult["clusters"] }[] {
  const parts = Map.groupBy(clusters, ([, { stage }]) => stage?.number ?? 0);
  return [...parts].sort(([a], [b]) => a - b).map(([, members]) => {
    const { stage } = members[0]![1];
    return { title: stage && describeStage(stage).replace("s", "S"), clusters: new Map(members) };
  });
}
