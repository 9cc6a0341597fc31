import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ClusterView } from "../http/schemas.ts";
import { Activity } from "./activity.tsx";
import { requestRun } from "./api.ts";
import { Detail } from "./detail.tsx";
import { focusRow, Grid } from "./grid.tsx";
import type { Focus, Snapshot } from "./live.ts";
import { useShortcuts } from "./navigation.ts";
import { Problems, RelativeTime, RunButtons } from "./widgets.tsx";
import { duration, type State, STATES } from "./words.ts";

interface Props {
  snapshot: Snapshot;
  offline: boolean;
  focus: Focus;
  setFocus(change: Focus): void;
  refresh(): void;
}

interface Filter {
  text: string;
  state?: State;
}

export function Dashboard({ snapshot, offline, focus, setFocus, refresh }: Props): VNode {
  const { status, clusters, executions, diff, log } = snapshot;
  const [filter, setFilter] = useState<Filter>({ text: "" });
  const [refusal, setRefusal] = useState<string>();
  const open = clusters.find(({ name }) => name === focus.cluster);

  function run(dryRun: boolean, cluster?: string): void {
    setFocus({ run: undefined });
    requestRun(dryRun, cluster)
      .then(() => setRefusal(undefined), (error: Error) => setRefusal(error.message))
      .then(refresh);
  }
  function close(): void {
    if (open) focusRow(open.name);
    setFocus({ cluster: undefined });
  }
  useShortcuts(close);

  const failed = clusters.filter(({ state }) => state === "failed").length;
  const title = `${failed ? `(${failed} failed) ` : ""}${status.repository} · Hyve`;
  useEffect(() => void (document.title = title), [title]);

  return (
    <div class="dashboard">
      <header>
        <h1>
          <img src="page/icon.svg" alt="" />Hyve<span class="repository">{status.repository}</span>
        </h1>
        {status.dryRun && <span class="mode">Reports only</span>}
        <Pulse snapshot={snapshot} offline={offline} />
        <RunButtons reportsOnly={status.dryRun} onRun={run} />
      </header>
      <main class={open ? "with-detail" : ""}>
        <section class="fleet" aria-label="Clusters">
          {refusal && <p class="problem error" role="alert">No run was started: {refusal}</p>}
          <Problems problems={status.problems} />
          <Filters clusters={clusters} filter={filter} onChange={setFilter} />
          <Grid
            clusters={clusters}
            shown={clusters.filter((cluster) => matches(cluster, filter))}
            open={open?.name}
            onOpen={(cluster) => setFocus({ cluster })}
          />
        </section>
        {open && (
          <Detail
            cluster={open}
            diff={diff?.cluster === open.name ? diff : undefined}
            onClose={close}
          >
            <RunButtons cluster={open.name} reportsOnly={status.dryRun} onRun={run} />
          </Detail>
        )}
        <Activity
          executions={executions}
          log={log}
          cluster={open?.name}
          onPick={(run) => setFocus({ run })}
        />
      </main>
    </div>
  );
}

/** Whether the page is live, and what the server is doing. */
function Pulse({ snapshot, offline }: Pick<Props, "snapshot" | "offline">): VNode {
  if (offline) {
    return <p class="pulse offline" role="alert">No answer from the server. Trying again…</p>;
  }
  const busy = snapshot.executions.findLast(({ finishedAt }) => !finishedAt);
  if (busy) return <p class="pulse busy">{busy.dryRun ? "Checking…" : "Reconciling…"}</p>;
  const { nextRunAt, intervalMs } = snapshot.status;
  return (
    <p class="pulse">
      <span>
        Next run <RelativeTime at={nextRunAt} due /> · every {duration(intervalMs)}
      </span>
    </p>
  );
}

interface FiltersProps {
  clusters: ClusterView[];
  filter: Filter;
  onChange(filter: Filter): void;
}

function Filters({ clusters, filter, onChange }: FiltersProps): VNode {
  const chip = (state: State | undefined, label: string): VNode | false => {
    const count = clusters.filter((cluster) => !state || cluster.state === state).length;
    const pressed = filter.state === state;
    return (count > 0 || pressed || !state) && (
      <button
        type="button"
        key={label}
        class={`chip ${state ?? "all"}`}
        aria-pressed={pressed}
        onClick={() => onChange({ ...filter, state: pressed ? undefined : state })}
      >
        <b>{count}</b> {label}
      </button>
    );
  };
  return (
    <div class="filters">
      {chip(undefined, clusters.length === 1 ? "cluster" : "clusters")}
      {Object.entries(STATES).map(([state, label]) => chip(state as State, label))}
      <input
        id="filter"
        type="search"
        placeholder="Filter  ( / )"
        aria-label="Filter by name, region, label or resource"
        value={filter.text}
        onInput={({ currentTarget }) => onChange({ ...filter, text: currentTarget.value })}
        onKeyDown={(event) => {
          if (event.key !== "ArrowDown" && event.key !== "Enter") return;
          event.preventDefault();
          focusRow();
        }}
      />
    </div>
  );
}

function matches(cluster: ClusterView, { text, state }: Filter): boolean {
  const labels = Object.entries(cluster.labels).map((pair) => pair.join("="));
  const resources = cluster.resources.map(({ name }) => name);
  const words = [cluster.name, cluster.region, ...labels, ...resources].join(" ").toLowerCase();
  const wanted = text.toLowerCase().split(/\s+/);
  return (!state || cluster.state === state) && wanted.every((word) => words.includes(word));
}
