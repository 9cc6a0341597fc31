import type { ClusterView, ExecutionView } from "../http/schemas.ts";

export type State = ClusterView["state"];

/** Worst first. */
export const STATES: Record<State, string> = {
  failed: "failed",
  drifted: "drifted",
  orphaned: "orphaned",
  waiting: "waiting",
  skipped: "skipped",
  "in-sync": "in sync",
};

const TRIGGERS: Record<ExecutionView["trigger"], string> = {
  start: "at start",
  interval: "on the interval",
  change: "files changed",
  retry: "retry",
  revisit: "revisit",
  request: "on request",
};

export function describeRun({ dryRun, clusters = [], trigger }: ExecutionView): string {
  const which = clusters.length > 1 ? plural(clusters.length, "cluster") : clusters[0];
  return `${dryRun ? "Check" : "Reconcile"}${which ? ` ${which}` : ""} · ${TRIGGERS[trigger]}`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  if (ms < 59_500) return `${ms < 9950 ? Number((ms / 1000).toFixed(1)) : Math.round(ms / 1000)} s`;
  if (ms < 3_570_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000
    ? `${Number((ms / 3_600_000).toFixed(1))} h`
    : `${Math.round(ms / 86_400_000)} days`;
}

export function clock(at: string): string {
  return new Date(at).toLocaleTimeString([], { hourCycle: "h23" });
}
