import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ClusterView, ResourceView } from "../http/schemas.ts";
import { moveFocus, tags } from "./dom.ts";
import { badge, STATES, when } from "./words.ts";

const { button, code, div, p, span, table, tbody, td, th, thead, tr } = tags;

/** With more names than this, only the widely shared ones get a column. */
const FEW_RESOURCES = 12;
const NAMED_OTHERS = 2;
const QUIET = ["in-sync", "waiting"];
const ORDER = Object.keys(STATES);

interface Props {
  clusters: ClusterView[];
  /** Those that pass the filter. */
  shown: ClusterView[];
  open?: string;
  onOpen(cluster: string): void;
}

export function Grid({ clusters, shown, open, onOpen }: Props): VNode {
  // One tab stop for the whole grid; arrow keys do the rest.
  const [focused, setFocused] = useState<string>();
  if (clusters.length === 0) {
    return p("empty", span({}, "No clusters yet. Define one under ", code({}, "clusters/"), "."));
  }
  if (shown.length === 0) return p("empty", "No cluster matches the filter.");

  const rows = shown.toSorted(worstFirst);
  const stop = rows.find(({ name }) => name === focused) ?? rows[0];
  const { columns, hasOthers } = chooseColumns(clusters);
  const heading = (text: string, kind = ""): VNode => th({ scope: "col", class: kind }, text);

  const row = (cluster: ClusterView): VNode => {
    const { name, state, reason, activity, checkedAt } = cluster;
    const resources = new Map(cluster.resources.map((resource) => [resource.name, resource]));
    return tr(
      { key: name, class: name === open ? "open" : "", onClick: () => onOpen(name) },
      th(
        { scope: "row" },
        button({
          "data-item": name,
          class: activity ? "busy" : "",
          title: name,
          tabIndex: cluster === stop ? 0 : -1,
          "aria-expanded": name === open,
          onFocus: () => setFocused(name),
        }, name),
      ),
      td("state", badge(state, undefined, reason)),
      columns.map((column) => cell(resources.get(column))),
      hasOthers && others(cluster.resources.filter(({ name }) => !columns.includes(name))),
      td({ class: "note", title: activity ?? reason }, activity ? `${activity}…` : reason),
      td("checked", checkedAt ? when(checkedAt) : ""),
    );
  };

  return div(
    { class: "grid", onKeyDown: moveFocus },
    table(
      { "aria-label": "Clusters by resources" },
      thead(
        {},
        tr(
          {},
          heading("Cluster"),
          heading("State", "state"),
          columns.map((name) => th({ scope: "col", class: "resource", title: name }, name)),
          hasOthers && heading(columns.length > 0 ? "Other resources" : "Resources"),
          heading("Note", "note"),
          heading("Checked", "checked"),
        ),
      ),
      tbody({}, rows.map(row)),
    ),
  );
}

/** Focuses a cluster's row, or the first. */
export function focusRow(name?: string): void {
  const rows = [...document.querySelectorAll<HTMLElement>(".grid [data-item]")];
  rows.find((row) => name === undefined || row.dataset.item === name)?.focus();
}

function chooseColumns(clusters: ClusterView[]): { columns: string[]; hasOthers: boolean } {
  const uses = clusters.flatMap(({ resources }) => resources.map((it, at) => ({ ...it, at })));
  const byName = [...Map.groupBy(uses, ({ name }) => name)];
  const many = byName.length > FEW_RESOURCES;
  const columns = byName
    .filter(([, uses]) => !many || uses.length >= clusters.length / 5)
    .map(([name, uses]) => ({
      name,
      // Where the grid scrolls sideways, trouble must not be out of sight.
      urgent: many && uses.some(({ state }) => !QUIET.includes(state)),
      place: uses.reduce((sum, { at }) => sum + at / uses.length, 0),
    }))
    .sort((a, b) => Number(b.urgent) - Number(a.urgent) || a.place - b.place)
    .map(({ name }) => name);
  return { columns, hasOthers: columns.length < byName.length };
}

function cell(resource: ResourceView | undefined): VNode {
  if (!resource) return td("resource absent");
  return td("resource", badge(resource.state, undefined, resource.reason));
}

/** Names the worst few and counts the rest, so that a row stays one line. */
function others(resources: ResourceView[]): VNode {
  const sorted = resources.toSorted(worstFirst);
  const named = sorted.slice(0, NAMED_OTHERS)
    .filter(({ state }) => sorted.length <= NAMED_OTHERS || !QUIET.includes(state));
  const counted = Map.groupBy(sorted.slice(named.length), ({ state }) => state);
  return td(
    "others",
    div(
      {},
      named.map(({ name, state, reason }) => badge(state, `${name}: ${STATES[state]}`, reason)),
      [...counted].map(([state, alike]) =>
        badge(state, `${alike.length} ${STATES[state]}`, alike.map(({ name }) => name).join(", "))
      ),
    ),
  );
}

function worstFirst(a: ClusterView | ResourceView, b: ClusterView | ResourceView): number {
  return ORDER.indexOf(a.state) - ORDER.indexOf(b.state) ||
    a.name.localeCompare(b.name, "en", { numeric: true });
}
