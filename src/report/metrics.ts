import type { Event, Listener, Outcome } from "./events.ts";

/** Upper bounds of the run duration histogram, in seconds: from a quiet check to a cloud create. */
const BUCKETS = [0.5, 1, 2.5, 5, 15, 60, 300, 1800];
const OUTCOMES: readonly Outcome[] = [
  "in-sync",
  "changed",
  "deleted",
  "waiting",
  "skipped",
  "failed",
];

export const METRICS_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

export interface Metrics {
  /** Give it to `createReporter`. Runs may overlap, as long as they share no cluster. */
  record: Listener;
  /** Drops the series of every cluster that is not named, such as those that were deleted. */
  retain(clusters: Iterable<string>): void;
  /** Drops one cluster's series. */
  forget(cluster: string): void;
  /** Prometheus's text format. */
  text(): string;
}

interface ClusterSeries {
  cycles: Partial<Record<Outcome, number>>;
  driftTotal: number;
  /** The resources found out of sync, and not repaired since. */
  drifted: Set<string>;
  orphaned: Set<string>;
  /** The resources that the current cycle has mentioned. */
  seen: Set<string>;
  last?: { outcome: Outcome; seconds: number };
  succeededAt?: number;
}

type Sample = [labels: Record<string, string>, value: number | undefined, suffix?: string];

export function createMetrics(): Metrics {
  const clusters = new Map<string, ClusterSeries>();
  const runs = { real: 0, dry: 0, errors: 0, seconds: 0, buckets: BUCKETS.map(() => 0) };

  function record(event: Event): void {
    if (event.type === "run.finished") {
      const seconds = event.durationMs / 1000;
      runs[event.dryRun ? "dry" : "real"]++;
      runs.seconds += seconds;
      runs.buckets = runs.buckets.map((count, at) => count + Number(seconds <= BUCKETS[at]!));
    }
    if (event.type === "error") runs.errors++;
    if (event.cluster === undefined || !/^(cluster|resource)\./.test(event.type)) return;
    const series = clusters.get(event.cluster) ??
      { cycles: {}, driftTotal: 0, drifted: new Set(), orphaned: new Set(), seen: new Set() };
    clusters.set(event.cluster, series);
    recordForCluster(series, event);
  }

  function text(): string {
    const each = (value: (series: ClusterSeries) => number | undefined): Sample[] =>
      [...clusters].map(([cluster, series]) => [{ cluster }, value(series)]);
    const count = runs.real + runs.dry;
    return [
      family("runs_total", "counter", "Runs that finished.", [
        [{ dry_run: "false" }, runs.real],
        [{ dry_run: "true" }, runs.dry],
      ]),
      family("run_duration_seconds", "histogram", "How long runs took.", [
        ...BUCKETS.map((bound, at): Sample => [{ le: `${bound}` }, runs.buckets[at], "_bucket"]),
        [{ le: "+Inf" }, count, "_bucket"],
        [{}, runs.seconds, "_sum"],
        [{}, count, "_count"],
      ]),
      family("errors_total", "counter", "Errors, also those that belong to no cluster.", [
        [{}, runs.errors],
      ]),
      family(
        "cluster_runs_total",
        "counter",
        "Cycles of a cluster, by outcome.",
        [...clusters].flatMap(([cluster, { cycles }]) =>
          OUTCOMES.map((outcome): Sample => [{ cluster, outcome }, cycles[outcome]])
        ),
      ),
      family(
        "cluster_failures_total",
        "counter",
        "Cycles that failed.",
        each(({ cycles }) => cycles.failed ?? 0),
      ),
      family(
        "cluster_failing",
        "gauge",
        "1 if the latest cycle failed.",
        each(({ last }) => last && Number(last.outcome === "failed")),
      ),
      family(
        "cluster_duration_seconds",
        "gauge",
        "How long the latest cycle took.",
        each(({ last }) => last?.seconds),
      ),
      family(
        "cluster_last_success_timestamp_seconds",
        "gauge",
        "When a cycle last ran to its end without an error.",
        each(({ succeededAt }) => succeededAt),
      ),
      family(
        "cluster_drift_total",
        "counter",
        "Times that a resource was found drifted.",
        each(({ driftTotal }) => driftTotal),
      ),
      family(
        "cluster_drifted_resources",
        "gauge",
        "Resources found drifted and not yet repaired.",
        each(({ drifted }) => drifted.size),
      ),
      family(
        "cluster_orphaned_resources",
        "gauge",
        "Resources that are tracked but no longer declared.",
        each(({ orphaned }) => orphaned.size),
      ),
    ].join("");
  }

  return {
    record,
    text,
    forget: (cluster) => void clusters.delete(cluster),
    retain(names): void {
      const kept = new Set(names);
      for (const name of clusters.keys()) if (!kept.has(name)) clusters.delete(name);
    },
  };
}

function recordForCluster(series: ClusterSeries, event: Event): void {
  const { drifted, orphaned, seen } = series;
  const resource = event.resource ?? "";
  if (event.type.startsWith("resource.") && !seen.has(resource)) {
    seen.add(resource);
    drifted.delete(resource);
    orphaned.delete(resource);
  }
  switch (event.type) {
    case "cluster.started":
      return seen.clear();
    case "resource.drifted":
      series.driftTotal++;
      return void drifted.add(resource);
    case "resource.applied":
      return void drifted.delete(resource);
    case "resource.orphaned":
      return void orphaned.add(resource);
    case "resource.removed":
      if (event.dryRun) (event.cause === "prune" ? orphaned : drifted).add(resource);
      return;
    case "cluster.finished": {
      const { outcome } = event;
      series.cycles[outcome] = (series.cycles[outcome] ?? 0) + 1;
      series.last = { outcome, seconds: event.durationMs / 1000 };
      // A cycle that stopped early says nothing of the resources that it did not reach.
      if (outcome === "failed" || outcome === "waiting" || outcome === "skipped") return;
      series.succeededAt = Date.parse(event.time) / 1000;
      series.drifted = drifted.intersection(seen);
      series.orphaned = orphaned.intersection(seen);
    }
  }
}

function family(name: string, type: string, help: string, samples: Sample[]): string {
  const lines = samples.flatMap(([labels, value, suffix = ""]) => {
    if (value === undefined) return [];
    const pairs = Object.entries(labels).map(([key, text]) => `${key}="${escapeLabel(text)}"`);
    return `hyve_${name}${suffix}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}\n`;
  });
  return `# HELP hyve_${name} ${help}\n# TYPE hyve_${name} ${type}\n${lines.join("")}`;
}

function escapeLabel(text: string): string {
  return text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");
}
