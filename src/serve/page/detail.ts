import type { ComponentChild, VNode } from "preact";
import type { ClusterView, DiffView, ProblemView } from "../http/schemas.ts";
import { tags } from "./dom.ts";
import { badge, due, plural, when } from "./words.ts";

const { aside, b, button, dd, details, div, dl, dt, h2, h3, li, pre, span, summary, ul } = tags;

const MAX_DIFF_LINES = 1000;
const MAX_INDENT = 32;
const MARKS = { "+": "added", "-": "removed", "~": "changed", "!": "remark", " ": "" };

export function detail(
  cluster: ClusterView,
  diff: DiffView | undefined,
  { buttons, close }: { buttons: VNode; close(): void },
): VNode {
  const { name, state, problems, resources } = cluster;
  return aside(
    { class: "detail", "aria-label": `Cluster ${name}` },
    div(
      "bar",
      div("heading", h2({}, name), badge(state), buttons),
      button({ class: "close", "aria-label": "Close", title: "Close (Esc)", onClick: close }, "×"),
    ),
    div(
      { class: "body", key: name, tabIndex: 0 },
      problemList(problems),
      facts(cluster),
      diff && diff.resources.length > 0 && [h3({}, "Differences"), diff.resources.map(difference)],
      resources.length > 0 && h3({}, "Resources"),
      ul(
        "resources",
        resources.map(({ name, kind, state, reason }) =>
          li({ key: name }, span({}, name), span("muted", kind), badge(state, undefined, reason))
        ),
      ),
    ),
  );
}

/** For one cluster, or without a name, for all. */
export function runButtons(
  run: (dryRun: boolean, cluster?: string) => void,
  reportsOnly: boolean,
  cluster?: string,
): VNode {
  const all = cluster ? "" : " all";
  return div(
    "buttons",
    button(
      { title: "Look for drift and change nothing", onClick: () => run(true, cluster) },
      `Check${all}`,
    ),
    button({
      class: "primary",
      disabled: reportsOnly,
      title: reportsOnly ? "The server was started with --dry-run" : "Apply the definitions now",
      onClick: () => run(false, cluster),
    }, `Reconcile${all}`),
  );
}

/** Errors in full; warnings folded away. */
export function problemList(problems: ProblemView[]): VNode | false {
  const { error = [], warning = [] } = Object.groupBy(problems, ({ severity }) => severity);
  return problems.length > 0 && div(
    "problems",
    error.map(({ text }) => pre({ class: "problem error", role: "alert" }, text)),
    warning.length > 0 && details(
      "problem warning",
      summary({}, plural(warning.length, "warning")),
      warning.map(({ text }) => pre({}, text)),
    ),
  );
}

function facts(cluster: ClusterView): VNode {
  const { checkedAt, nextRunAt, expiresAt, failures, activity } = cluster;
  const backOff = failures > 0 && `, after ${plural(failures, "failure")}`;
  const rows: Record<string, ComponentChild> = {
    Status: cluster.status,
    Note: cluster.state !== "failed" && cluster.reason,
    Region: cluster.region,
    Checked: checkedAt && when(checkedAt),
    "Next run": activity ? `${activity}…` : span({}, due(nextRunAt), backOff),
    Driver: cluster.driver,
    File: cluster.file,
    Labels: Object.entries(cluster.labels).map((pair) => pair.join("=")).join(", "),
    Expires: expiresAt && when(expiresAt),
  };
  const known = Object.entries(rows).filter(([, value]) => value);
  return dl({}, known.map(([term, value]) => div({ key: term }, dt({}, term), dd({}, value))));
}

function difference({ name, state, reason, applied, lines }: DiffView["resources"][number]): VNode {
  const hidden = lines.length - MAX_DIFF_LINES;
  return div(
    "difference",
    div("title", b({}, name), span("muted", reason), badge(state, applied ? "applied" : undefined)),
    lines.length > 0 && pre(
      {},
      lines.slice(0, MAX_DIFF_LINES).map(diffLine),
      hidden > 0 && div("muted", `${plural(hidden, "more line")}: see hyve diff`),
    ),
  );
}

/** Mark, indent and text stand apart, so that a long line wraps under its own beginning. */
function diffLine({ mark, text }: DiffView["resources"][number]["lines"][number]): VNode {
  const words = text.trimStart();
  const indent = text.slice(0, text.length - words.length);
  return div(
    `${MARKS[mark]} ${indent ? "" : "object"}`,
    span("mark", `${mark} ${indent.slice(0, MAX_INDENT)}`),
    span({}, words),
  );
}
