import { h, type VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ExecutionView } from "../schemas.ts";
import { moveFocus, tags } from "./dom.ts";
import type { Log } from "./live.ts";
import { badge, clock, duration, plural } from "./words.ts";

const { button, div, h2, li, ol, p, section, span, time } = tags;

const TRIGGERS: Record<ExecutionView["trigger"], string> = {
  start: "at start",
  interval: "on the interval",
  change: "files changed",
  retry: "retry",
  revisit: "revisit",
  request: "on request",
};

interface Props {
  executions: ExecutionView[];
  log?: Log;
  /** The open cluster, to which the log is narrowed. */
  cluster?: string;
  /** The reader chose this run, so newer ones do not replace it. */
  pinned: boolean;
  onPick(run?: string): void;
}

export function Activity({ executions, log, cluster, pinned, onPick }: Props): VNode {
  const shown = executions.find(({ id }) => id === log?.run);
  const about = shown && `${describe(shown)}, ${clock(shown.startedAt ?? shown.queuedAt)}`;
  return div(
    "activity",
    section(
      { class: "runs", "aria-label": "Runs" },
      div("bar", h2({}, "Runs")),
      ol({ onKeyDown: moveFocus }, executions.map((run) => runItem(run, run === shown, onPick))),
    ),
    section(
      { class: "log", "aria-label": "Log" },
      div(
        "bar",
        h2({}, pinned ? "Log" : "Live log"),
        span("muted", about, cluster && ` · only ${cluster}`),
        pinned && button({ onClick: () => onPick() }, "Follow the latest"),
      ),
      log && h(Lines, { key: log.run, log, cluster }),
    ),
  );
}

function runItem(run: ExecutionView, current: boolean, onPick: (run: string) => void): VNode {
  const { id, startedAt, finishedAt } = run;
  const took = startedAt && finishedAt && duration(Date.parse(finishedAt) - Date.parse(startedAt));
  return li(
    { key: id },
    button(
      {
        "data-item": id,
        "aria-current": current,
        tabIndex: current ? 0 : -1,
        onClick: () => onPick(id),
      },
      time({ class: "muted", dateTime: run.queuedAt }, clock(startedAt ?? run.queuedAt)),
      span({ class: "what", title: describe(run) }, describe(run)),
      result(run),
      span("muted took", took),
    ),
  );
}

function describe({ dryRun, clusters, trigger }: ExecutionView): string {
  const which = clusters?.length === 1
    ? clusters[0]
    : clusters && plural(clusters.length, "cluster");
  return `${dryRun ? "Check" : "Reconcile"}${which ? ` ${which}` : ""} · ${TRIGGERS[trigger]}`;
}

function result({ status, dryRun, outcomes }: ExecutionView): VNode {
  const { failed, waiting, changed = 0, deleted = 0 } = outcomes;
  if (status === "queued" || status === "running") return badge("waiting", status);
  if (status === "failed") return badge("failed", failed ? `${failed} failed` : "failed");
  if (changed + deleted > 0) {
    return dryRun
      ? badge("drifted", `${changed + deleted} drifted`)
      : badge("in-sync", `${changed + deleted} changed`);
  }
  return waiting ? badge("waiting", `${waiting} waiting`) : badge("in-sync", "no change");
}

function Lines({ log, cluster }: { log: Log; cluster?: string }): VNode {
  const box = useRef<HTMLDivElement>(null);
  // It follows new lines only while the reader is at the end.
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [log, cluster]);

  const entries = log.entries.filter((entry) => !cluster || (entry.cluster ?? cluster) === cluster);
  return div(
    {
      ref: box,
      class: "lines",
      role: "log",
      "aria-live": "off",
      tabIndex: 0,
      onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) {
        atEnd.current = scrollTop + clientHeight >= scrollHeight - 8;
      },
    },
    log.cut && p("muted", "Earlier lines are not shown."),
    entries.map(({ seq, time: at, type, text }) =>
      div({ key: seq, "data-type": type }, time({ dateTime: at }, clock(at)), span({}, text))
    ),
  );
}
