import type { Problem } from "../model/errors.ts";
import type { Change } from "../plugin/mod.ts";
import type { Event, Listener, Outcome, Step } from "./events.ts";

/** Something that a cluster's cycle did, would do, or wants known. */
export type Finding =
  | { type: "step"; step: Step }
  | {
    type: "apply" | "delete" | "prune" | "orphan";
    resource: string;
    why: string;
    changes: Change[];
  }
  | { type: "notice" | "warning" | "error"; resource?: string; problem: Problem };

export interface ClusterTally {
  name: string;
  outcome?: Outcome;
  reason?: string;
  durationMs: number;
  unchanged: number;
  /** Applied, or in a dry run, to be applied. */
  changed: number;
  findings: Finding[];
}

const WHY = { delete: "marked for deletion", prune: "orphaned, would be pruned" };

/** A run's events, gathered by cluster for the views that are printed at its end. */
export class Tally {
  /** In the order in which the run named them. */
  readonly clusters: Map<string, ClusterTally> = new Map();
  /** What belongs to no cluster of the run. */
  readonly general: Finding[] = [];
  dryRun = false;
  durationMs = 0;

  readonly record: Listener = (event) => {
    if (event.type === "run.started") {
      this.dryRun = event.dryRun;
      for (const name of event.clusters) {
        this.clusters.set(name, { name, durationMs: 0, unchanged: 0, changed: 0, findings: [] });
      }
    }
    if (event.type === "run.finished") this.durationMs = event.durationMs;

    const cluster = this.clusters.get(event.cluster ?? "");
    const finding = findingOf(event);
    if (finding) (cluster?.findings ?? this.general).push(finding);
    if (!cluster) return;
    if (event.type === "resource.unchanged") cluster.unchanged++;
    if (event.type === (this.dryRun ? "resource.drifted" : "resource.applied")) cluster.changed++;
    if (event.type === "cluster.finished") {
      const { outcome, reason, durationMs } = event;
      Object.assign(cluster, { outcome, reason, durationMs });
    }
  };

  /** `2 to create, 1 to update, 0 to delete`, counted in objects. */
  totals(): string {
    const clusters = [...this.clusters.values()];
    const findings = clusters.flatMap((cluster) => cluster.findings);
    const changes = (...types: Finding["type"][]): Change[] =>
      findings.flatMap((found) =>
        "changes" in found && types.includes(found.type) ? found.changes : []
      );
    const planned = changes("apply", "delete", "prune");
    const others = {
      "orphaned": changes("orphan").length,
      "step(s) to run": findings.filter(({ type }) => type === "step").length,
      "cluster(s) waiting": clusters.filter(({ outcome }) => outcome === "waiting").length,
      "cluster(s) failed": clusters.filter(({ outcome }) => outcome === "failed").length,
    };
    return [
      ...["create", "update", "delete"].map((action) =>
        `${planned.filter((change) => change.action === action).length} to ${action}`
      ),
      ...Object.entries(others).filter(([, count]) => count > 0).map(([what, n]) => `${n} ${what}`),
    ].join(", ");
  }
}

function findingOf(event: Event): Finding | undefined {
  const resource = event.resource ?? "";
  switch (event.type) {
    case "step.planned":
      return { type: "step", step: event };
    case "resource.drifted":
      return { type: "apply", resource, why: event.reason, changes: event.changes };
    case "resource.removed":
      return { type: event.cause, resource, why: WHY[event.cause], changes: event.changes };
    case "resource.orphaned":
      return { type: "orphan", resource, why: "orphaned, left in place", changes: event.changes };
    case "notice":
    case "warning":
    case "error":
      return { type: event.type, resource: event.resource, problem: event };
    default:
      return undefined;
  }
}
