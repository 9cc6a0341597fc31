import { formatDuration } from "../model/duration.ts";
import type { Outcome } from "./events.ts";
import type { RunResult } from "./run_result.ts";
import type { Paint, Style } from "./style.ts";
import { table } from "./table.ts";

const STYLES: Record<Outcome, Style> = {
  "in-sync": "green",
  changed: "cyan",
  drifted: "yellow",
  deleted: "cyan",
  forgotten: "cyan",
  waiting: "yellow",
  skipped: "dim",
  failed: "red",
};

/** The table that ends a run. */
export function summaryTable(run: RunResult, paint: Paint): string {
  const clusters = [...run.clusters];
  if (clusters.length === 0) return "";
  const [heading = "", ...rows] = table([
    ["CLUSTER", "RESULT", run.dryRun ? "DRIFTED" : "APPLIED", "UNCHANGED", "REMOVED", "TIME"],
    ...clusters.map(([name, cycle]) => [
      name,
      describeOutcome(cycle.outcome, run.dryRun),
      `${cycle.changed}`,
      `${cycle.unchanged}`,
      `${cycle.findings.filter(({ type }) => type === "delete" || type === "prune").length}`,
      formatDuration(cycle.end?.durationMs ?? 0),
    ]),
  ]).split("\n");
  const painted = rows.map((row, at) => paint(STYLES[clusters[at]![1].outcome], row));
  return ["", paint("bold", heading), ...painted, ""].join("\n");
}

export function describeOutcome(outcome: Outcome, dryRun: boolean): string {
  return dryRun && outcome === "changed" ? "would change" : outcome.replace("-", " ");
}
