import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ClusterView, ResourceView } from "../schemas.ts";
import { moveFocus, tags } from "./dom.ts";
import { badge, STATES, when } from "./words.ts";

const { button, code, div, p, span, table, tbody, td, th, thead, tr } = tags;

/** With more names than this, only the widely shared ones get a column. */
const FEW_RESOURCES = 12;
const MAX_OTHERS = 12;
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
  const places = clusters.flatMap(({ resources }) =>
    resources.map(({ name }, at) => ({ name, at }))
  );
  const byName = Map.groupBy(places, ({ name }) => name);
  const least = byName.size <= FEW_RESOURCES ? 1 : Math.max(2, clusters.length / 5);
  // As near as may be to the order in which clusters list them.
  const place = (name: string): number =>
    byName.get(name)!.reduce((sum, { at }, _, uses) => sum + at / uses.length, 0);
  const columns = [...byName].filter(([, uses]) => uses.length >= least).map(([name]) => name)
    .sort((a, b) => place(a) - place(b));
  return { columns, hasOthers: columns.length < byName.size };
}

function cell(resource: ResourceView | undefined): VNode {
  if (!resource) return td("resource absent");
  return td("resource", badge(resource.state, undefined, resource.reason));
}

function others(resources: ResourceView[]): VNode {
  const named = resources.toSorted(worstFirst).slice(0, MAX_OTHERS).map(({ name, state, reason }) =>
    badge(state, `${name}: ${STATES[state]}`, reason)
  );
  const more = resources.length - named.length;
  return td("others", div({}, named, more > 0 && span("muted", `and ${more} more`)));
}

function worstFirst(a: ClusterView | ResourceView, b: ClusterView | ResourceView): number {
  return ORDER.indexOf(a.state) - ORDER.indexOf(b.state) ||
    a.name.localeCompare(b.name, "en", { numeric: true });
}
