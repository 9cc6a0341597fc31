import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ClusterView, ResourceView } from "../http/schemas.ts";
import { moveFocus } from "./navigation.ts";
import { Badge, HealthBadge, RelativeTime } from "./widgets.tsx";
import { STATES } from "./words.ts";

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
    return (
      <p class="empty">
        <span>
          No clusters yet. Define one under <code>clusters/</code>.
        </span>
      </p>
    );
  }
  if (shown.length === 0) return <p class="empty">No cluster matches the filter.</p>;

  const rows = shown.toSorted(worstFirst);
  const stop = rows.find(({ name }) => name === focused) ?? rows[0];
  const { columns, hasOthers } = chooseColumns(clusters);

  const row = (cluster: ClusterView): VNode => {
    const { name, state, reason, activity, checkedAt } = cluster;
    const resources = new Map(cluster.resources.map((resource) => [resource.name, resource]));
    return (
      <tr key={name} class={name === open ? "open" : ""} onClick={() => onOpen(name)}>
        <th scope="row">
          <button
            type="button"
            data-item={name}
            class={activity ? "busy" : ""}
            title={name}
            tabIndex={cluster === stop ? 0 : -1}
            aria-expanded={name === open}
            onFocus={() => setFocused(name)}
          >
            {name}
          </button>
        </th>
        <td class="state">
          <Badge state={state} title={reason} />
        </td>
        {columns.map((column) => <Cell key={column} resource={resources.get(column)} />)}
        {hasOthers && (
          <Others resources={cluster.resources.filter(({ name }) => !columns.includes(name))} />
        )}
        <td class="note" title={activity ?? reason}>{activity ? `${activity}…` : reason}</td>
        <td class="checked">{checkedAt && <RelativeTime at={checkedAt} />}</td>
      </tr>
    );
  };

  return (
    <div class="grid" onKeyDown={moveFocus}>
      <table aria-label="Clusters by resources">
        <thead>
          <tr>
            <th scope="col">Cluster</th>
            <th scope="col" class="state">State</th>
            {columns.map((name) => (
              <th key={name} scope="col" class="resource" title={name}>{name}</th>
            ))}
            {hasOthers && (
              <th scope="col">{columns.length > 0 ? "Other resources" : "Resources"}</th>
            )}
            <th scope="col" class="note">Note</th>
            <th scope="col" class="checked">Checked</th>
          </tr>
        </thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </div>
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

function Cell({ resource }: { resource?: ResourceView }): VNode {
  if (!resource) return <td class="resource absent" />;
  return (
    <td class="resource">
      <Badge state={resource.state} title={resource.reason} />
      <HealthBadge health={resource.health} />
    </td>
  );
}

/** Names the worst few and counts the rest, so that a row stays one line. */
function Others({ resources }: { resources: ResourceView[] }): VNode {
  const sorted = resources.toSorted(worstFirst);
  const named = sorted.slice(0, NAMED_OTHERS)
    .filter(({ state }) => sorted.length <= NAMED_OTHERS || !QUIET.includes(state));
  const counted = Map.groupBy(sorted.slice(named.length), ({ state }) => state);
  return (
    <td class="others">
      <div>
        {named.map(({ name, state, reason }) => (
          <Badge key={name} state={state} label={`${name}: ${STATES[state]}`} title={reason} />
        ))}
        {[...counted].map(([state, alike]) => (
          <Badge
            key={state}
            state={state}
            label={`${alike.length} ${STATES[state]}`}
            title={alike.map(({ name }) => name).join(", ")}
          />
        ))}
      </div>
    </td>
  );
}

function worstFirst(a: ClusterView | ResourceView, b: ClusterView | ResourceView): number {
  return ORDER.indexOf(a.state) - ORDER.indexOf(b.state) ||
    a.name.localeCompare(b.name, "en", { numeric: true });
}
