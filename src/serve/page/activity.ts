import { h, type VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ExecutionView } from "../http/schemas.ts";
import { moveFocus, tags } from "./dom.ts";
import { linesOf, type Log } from "./log.ts";
import { badge, clock, describeRun, duration } from "./words.ts";

const { button, div, h2, li, ol, p, section, span, time } = tags;

interface Props {
  executions: ExecutionView[];
  log?: Log;
  /** The open cluster, to which the log is narrowed. */
  cluster?: string;
  onPick(run?: string): void;
}

export function Activity({ executions, log, cluster, onPick }: Props): VNode {
  const shown = executions.find(({ id }) => id === log?.run);
  const pinned = log?.pinned;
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
        span("muted", cluster && `only ${cluster}`),
        pinned && button({ onClick: () => onPick() }, "Follow the latest"),
      ),
      log && h(Lines, { key: pinned ? log.run : "live", log, cluster }),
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
      span({ class: "what", title: describeRun(run) }, describeRun(run)),
      result(run),
      span("muted took", took),
    ),
  );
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
    log.cut && p("muted", "Some earlier lines are not shown."),
    linesOf(log, cluster).map(({ key, time: at, type, text }) =>
      div({ key, "data-type": type }, time({ dateTime: at }, clock(at)), span({}, text))
    ),
  );
}
