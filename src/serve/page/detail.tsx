import type { ComponentChild, ComponentChildren, VNode } from "preact";
import type { ClusterView, DiffView } from "../http/schemas.ts";
import { Badge, HealthBadge, Problems, RelativeTime } from "./widgets.tsx";
import { plural } from "./words.ts";

const MAX_DIFF_LINES = 1000;
const MAX_INDENT = 32;
const MARKS = { "+": "added", "-": "removed", "~": "changed", "!": "remark", " ": "" };

type ResourceDiff = DiffView["resources"][number];

interface Props {
  cluster: ClusterView;
  diff?: DiffView;
  /** The buttons beside the cluster's name. */
  children: ComponentChildren;
  onClose(): void;
}

export function Detail({ cluster, diff, children, onClose }: Props): VNode {
  const { name, state, problems, resources } = cluster;
  const differences = diff?.resources ?? [];
  return (
    <aside class="detail" aria-label={`Cluster ${name}`}>
      <div class="bar">
        <div class="heading">
          <h2>{name}</h2>
          <Badge state={state} />
          {children}
        </div>
        <button
          type="button"
          class="close"
          aria-label="Close"
          title="Close (Esc)"
          onClick={onClose}
        >
          ×
        </button>
      </div>
      <div class="body" key={name} tabIndex={0}>
        <Problems problems={problems} />
        <Facts cluster={cluster} />
        {differences.length > 0 && <h3>Differences</h3>}
        {differences.map((difference, at) => <Difference key={at} {...difference} />)}
        {resources.length > 0 && <h3>Resources</h3>}
        <ul class="resources">
          {resources.map(({ name, kind, state, reason, health, version }) => (
            <li key={name}>
              <span>{name}</span>
              <span class="muted">{kind} {version?.live}</span>
              <HealthBadge health={health} />
              <Badge state={state} title={reason} />
              {health?.reason && <span class="muted reason">{health.reason}</span>}
            </li>
          ))}
        </ul>
      </div>
    </aside>
  );
}

function Facts({ cluster }: { cluster: ClusterView }): VNode {
  const { checkedAt, nextRunAt, expiresAt, failures, activity } = cluster;
  const backOff = failures > 0 && `, after ${plural(failures, "failure")}`;
  const rows: Record<string, ComponentChild> = {
    Status: cluster.status,
    Note: cluster.state !== "failed" && cluster.reason,
    Region: cluster.region,
    Checked: checkedAt && <RelativeTime at={checkedAt} />,
    "Next run": activity ? `${activity}…` : (
      <span>
        <RelativeTime at={nextRunAt} due />
        {backOff}
      </span>
    ),
    Driver: cluster.driver,
    File: cluster.file,
    Labels: Object.entries(cluster.labels).map((pair) => pair.join("=")).join(", "),
    Expires: expiresAt && <RelativeTime at={expiresAt} />,
  };
  const known = Object.entries(rows).filter(([, value]) => value);
  return (
    <dl>
      {known.map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Difference({ name, state, reason, applied, lines }: ResourceDiff): VNode {
  const isDeletion = ({ mark, text }: typeof lines[number]): boolean =>
    mark === "-" && text[0] !== " ";
  const shown = lines.filter((line, at) => at < MAX_DIFF_LINES || isDeletion(line));
  const hidden = lines.length - shown.length;
  return (
    <div class="difference">
      <div class="title">
        <b>{name}</b>
        <span class="muted">{reason}</span>
        <Badge state={state} label={applied ? "applied" : undefined} />
      </div>
      {lines.length > 0 && (
        <pre>
          {shown.map((line, at) => <DiffLine key={at} {...line} />)}
          {hidden > 0 && <div class="muted">{plural(hidden, "more line")}: see hyve diff</div>}
        </pre>
      )}
    </div>
  );
}

/** Mark, indent and text stand apart, so that a long line wraps under its own beginning. */
function DiffLine({ mark, text }: ResourceDiff["lines"][number]): VNode {
  const words = text.trimStart();
  const indent = text.slice(0, text.length - words.length);
  return (
    <div class={`${MARKS[mark]} ${indent ? "" : "object"}`}>
      <span class="mark">{`${mark} ${indent.slice(0, MAX_INDENT)}`}</span>
      <span>{words}</span>
    </div>
  );
}
