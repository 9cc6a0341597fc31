// What `hyve status` prints: a dry run's result as a grid of clusters by resources.
import type { Health, Version } from "../plugin/mod.ts";
import type { RunResult } from "./run_result.ts";
import { clusterState, plannedSteps, type ResourceState, resourceState } from "./states.ts";
import type { Paint, Style } from "./style.ts";
import { printable } from "./text.ts";

/** With `--json`, these are printed as they are, so their fields are kept for good. */
export interface ClusterStatus {
  name: string;
  state: ResourceState | "skipped";
  reason?: string;
  /** What a run would do to the cluster itself, such as `run scale`. */
  steps: string[];
  resources: ResourceStatus[];
}

export interface ResourceStatus {
  name: string;
  state: ResourceState;
  reason?: string;
  paused?: boolean;
  health?: { state: Health["state"]; reason?: string };
  version?: Version & { newest?: string };
}

interface Cell {
  text: string;
  style?: Style;
}

const GAP = "  ";

export function fleetStatus(run: RunResult): ClusterStatus[] {
  return [...run.clusters].map(([name, cycle]) => ({
    name,
    ...clusterState(cycle),
    steps: plannedSteps(cycle),
    resources: [...new Set([...cycle.declared ?? [], ...cycle.resources.keys()])].flatMap(
      (name) => {
        const result = cycle.resources.get(name);
        const state = resourceState(result);
        const [health, version] = [cycle.health.get(name), cycle.versions.get(name)];
        return state ? { name, ...state, paused: result?.paused, health, version } : [];
      },
    ),
  }));
}

/** A grid that is wider than `width` goes on below, with the clusters' names again. */
export function statusText(
  clusters: readonly ClusterStatus[],
  paint: Paint,
  width: number,
): string {
  if (clusters.length === 0) return "";
  const column = (heading: string, cell: (cluster: ClusterStatus) => Cell): Cell[] => {
    const cells = [{ text: heading, style: "bold" as const }, ...clusters.map(cell)]
      .map(({ text, style }) => ({ text: printable(text), style }));
    const longest = Math.max(...cells.map(({ text }) => text.length));
    return cells.map(({ text, style }) => ({ text: text.padEnd(longest), style }));
  };
  const names = column("CLUSTER", ({ name }) => ({ text: name }));
  const resources = new Set(clusters.flatMap(({ resources }) => resources.map(({ name }) => name)));
  const grids = [[names, column("STATE", ({ state }) => stateCell(state))]];
  for (const resource of resources) {
    const next = column(
      resource,
      (it) => cellOf(it.resources.find(({ name }) => name === resource)),
    );
    const wanted = [...grids.at(-1)!, next].map(([heading]) => heading!.text).join(GAP).length;
    if (wanted > width) grids.push([names]);
    grids.at(-1)!.push(next);
  }
  const tables = grids.map((columns) =>
    names.map((_, row) =>
      columns.map((cells, at) => {
        const { text, style } = cells[row]!;
        return paint(style, at === columns.length - 1 ? text.trimEnd() : text);
      }).join(GAP)
    ).join("\n")
  );
  return [...tables, notes(clusters).map(printable).join("\n")].filter(Boolean).join("\n\n");
}

/** `ok 1.1.0`, `drifted 1.0.0 → 1.1.0` or `in sync, failing`. `ok` means in sync and ready. */
function cellOf(resource: ResourceStatus | undefined): Cell {
  if (!resource) return { text: "-", style: "dim" };
  const { state, paused, health, version } = resource;
  const unready = health?.state === "ready" ? undefined : health?.state;
  const drift = state === "waiting"
    ? { text: "not checked", style: "dim" as const }
    : stateCell(state);
  const words = [state === "in-sync" && !unready ? "ok" : drift.text, unready, paused && "paused"];
  return {
    text: [words.filter(Boolean).join(", "), ...version ? versionWords(version) : []].join(" "),
    style: unready === "failing" ? "red" : unready && state === "in-sync" ? "yellow" : drift.style,
  };
}

function versionWords({ live, declared, newest }: Version & { newest?: string }): string[] {
  return [
    ...live === declared ? [declared] : [live ?? "none", "→", declared],
    ...newest && newest !== declared ? [`(newest ${newest})`] : [],
  ];
}

function stateCell(state: ClusterStatus["state"]): Cell {
  const style = state === "in-sync" ? "green" : state === "failed" ? "red" : "yellow";
  return { text: state.replace("-", " "), style };
}

/** What a cell has no room for, each once. Errors have gone to standard error by then. */
function notes(clusters: readonly ClusterStatus[]): string[] {
  const all = clusters.flatMap(({ name: cluster, state, reason, steps, resources }) =>
    [
      ...state === "waiting" || state === "skipped" ? [`${state}: ${reason}`] : [],
      ...steps.map((step) => `would ${step}`),
      ...resources.flatMap(({ name, health }) =>
        health?.reason ? `${name} is ${health.state}: ${health.reason}` : []
      ),
    ].map((text) => ({ cluster, text }))
  );
  return [...Map.groupBy(all, ({ text }) => text)]
    .map(([text, same]) => `${same.map(({ cluster }) => cluster).join(", ")}: ${text}`);
}
