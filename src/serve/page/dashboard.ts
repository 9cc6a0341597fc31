import { h, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ClusterView } from "../http/schemas.ts";
import { Activity } from "./activity.ts";
import { requestRun } from "./api.ts";
import { detail, problemList, runButtons } from "./detail.ts";
import { tags } from "./dom.ts";
import { focusRow, Grid } from "./grid.ts";
import type { Focus, Snapshot } from "./live.ts";
import { useShortcuts } from "./navigation.ts";
import { due, duration, type State, STATES } from "./words.ts";

const { b, button, div, h1, header, img, input, main, p, section, span } = tags;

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

  return div(
    "dashboard",
    header(
      {},
      h1({}, img({ src: "page/icon.svg", alt: "" }), "Hyve", span("repository", status.repository)),
      status.dryRun && span("mode", "Reports only"),
      pulse(snapshot, offline),
      runButtons(run, status.dryRun),
    ),
    main(
      open ? "with-detail" : "",
      section(
        { class: "fleet", "aria-label": "Clusters" },
        refusal && p({ class: "problem error", role: "alert" }, `No run was started: ${refusal}`),
        problemList(status.problems),
        filters(clusters, filter, setFilter),
        h(Grid, {
          clusters,
          shown: clusters.filter((cluster) => matches(cluster, filter)),
          open: open?.name,
          onOpen: (cluster: string) => setFocus({ cluster }),
        }),
      ),
      open && detail(open, diff?.cluster === open.name ? diff : undefined, {
        buttons: runButtons(run, status.dryRun, open.name),
        close,
      }),
      h(Activity, {
        executions,
        log,
        cluster: open?.name,
        onPick: (run?: string) => setFocus({ run }),
      }),
    ),
  );
}

/** Whether the page is live, and what the server is doing. */
function pulse({ status, executions }: Snapshot, offline: boolean): VNode {
  if (offline) {
    return p({ class: "pulse offline", role: "alert" }, "No answer from the server. Trying again…");
  }
  const busy = executions.findLast(({ finishedAt }) => !finishedAt);
  if (busy) return p("pulse busy", busy.dryRun ? "Checking…" : "Reconciling…");
  const every = ` · every ${duration(status.intervalMs)}`;
  return p("pulse", span({}, "Next run ", due(status.nextRunAt), every));
}

function filters(clusters: ClusterView[], filter: Filter, set: (filter: Filter) => void): VNode {
  const chip = (state: State | undefined, label: string): VNode | false => {
    const count = clusters.filter((cluster) => !state || cluster.state === state).length;
    const pressed = filter.state === state;
    return (count > 0 || pressed || !state) && button(
      {
        key: label,
        class: `chip ${state ?? "all"}`,
        "aria-pressed": pressed,
        onClick: () => set({ ...filter, state: pressed ? undefined : state }),
      },
      b({}, count),
      ` ${label}`,
    );
  };
  return div(
    "filters",
    chip(undefined, clusters.length === 1 ? "cluster" : "clusters"),
    Object.entries(STATES).map(([state, label]) => chip(state as State, label)),
    input({
      id: "filter",
      type: "search",
      placeholder: "Filter  ( / )",
      "aria-label": "Filter by name, region, label or resource",
      value: filter.text,
      onInput: ({ currentTarget }) => set({ ...filter, text: currentTarget.value }),
      onKeyDown(event) {
        if (event.key !== "ArrowDown" && event.key !== "Enter") return;
        event.preventDefault();
        focusRow();
      },
    }),
  );
}

function matches(cluster: ClusterView, { text, state }: Filter): boolean {
  const labels = Object.entries(cluster.labels).map((pair) => pair.join("="));
  const resources = cluster.resources.map(({ name }) => name);
  const words = [cluster.name, cluster.region, ...labels, ...resources].join(" ").toLowerCase();
  const wanted = text.toLowerCase().split(/\s+/);
  return (!state || cluster.state === state) && wanted.every((word) => words.includes(word));
}
