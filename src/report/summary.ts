import { formatDuration } from "../model/duration.ts";
import type { Outcome } from "./events.ts";
import type { Paint, Style } from "./style.ts";
import { table } from "./table.ts";
import type { ClusterTally, Tally } from "./tally.ts";

const STYLES: Record<Outcome, Style> = {
  "in-sync": "green",
  changed: "cyan",
  deleted: "cyan",
  waiting: "yellow",
  skipped: "dim",
  failed: "red",
};

/** The table that ends a run. */
export function summaryTable(tally: Tally, paint: Paint): string {
  const clusters = [...tally.clusters.values()];
  if (clusters.length === 0) return "";
  const [heading = "", ...rows] = table([
    ["CLUSTER", "RESULT", tally.dryRun ? "DRIFTED" : "APPLIED", "UNCHANGED", "REMOVED", "TIME"],
    ...clusters.map((cluster) => [
      cluster.name,
      describeOutcome(cluster, tally.dryRun),
      `${cluster.changed}`,
      `${cluster.unchanged}`,
      `${cluster.findings.filter(({ type }) => type === "delete" || type === "prune").length}`,
      formatDuration(cluster.durationMs),
    ]),
  ]).split("\n");
  const painted = rows.map((row, at) => paint(STYLES[clusters[at]?.outcome ?? "failed"], row));
  return ["", paint("bold", heading), ...painted, ""].join("\n");
}

export function describeOutcome({ outcome = "failed" }: ClusterTally, dryRun: boolean): string {
  return dryRun && outcome === "changed" ? "would change" : outcome.replace("-", " ");
}
