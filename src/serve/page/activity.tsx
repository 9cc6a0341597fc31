import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ExecutionView } from "../http/schemas.ts";
import { linesOf, type Log } from "./log.ts";
import { moveFocus } from "./navigation.ts";
import { Badge } from "./widgets.tsx";
import { clock, describeRun, duration } from "./words.ts";

interface Props {
  executions: ExecutionView[];
  log?: Log;
  /** The open cluster, to which the log is narrowed. */
  cluster?: string;
  onPick(run?: string): void;
}

export function Activity({ executions, log, cluster, onPick }: Props): VNode {
  return (
    <div class="activity">
      <section class="runs" aria-label="Runs">
        <div class="bar">
          <h2>Runs</h2>
        </div>
        <ol onKeyDown={moveFocus}>
          {executions.map((run) => (
            <Run key={run.id} run={run} current={run.id === log?.run} onPick={onPick} />
          ))}
        </ol>
      </section>
      <section class="log" aria-label="Log">
        <div class="bar">
          <h2>{log?.pinned ? "Log" : "Live log"}</h2>
          <span class="muted">{cluster && `only ${cluster}`}</span>
          {log?.pinned && <button type="button" onClick={() => onPick()}>Follow the latest</button>}
        </div>
        {log && <Lines key={log.pinned ? log.run : "live"} log={log} cluster={cluster} />}
      </section>
    </div>
  );
}

function Run(
  { run, current, onPick }: { run: ExecutionView; current: boolean } & Pick<Props, "onPick">,
): VNode {
  const { id, startedAt, finishedAt } = run;
  const took = startedAt && finishedAt && duration(Date.parse(finishedAt) - Date.parse(startedAt));
  return (
    <li>
      <button
        type="button"
        data-item={id}
        aria-current={current}
        tabIndex={current ? 0 : -1}
        onClick={() => onPick(id)}
      >
        <time class="muted" dateTime={run.queuedAt}>{clock(startedAt ?? run.queuedAt)}</time>
        <span class="what" title={describeRun(run)}>{describeRun(run)}</span>
        <RunBadge {...run} />
        <span class="muted took">{took}</span>
      </button>
    </li>
  );
}

function RunBadge({ status, dryRun, outcomes }: ExecutionView): VNode {
  const { failed, waiting, changed = 0, deleted = 0 } = outcomes;
  const count = changed + deleted;
  if (status === "queued" || status === "running") return <Badge state="waiting" label={status} />;
  if (status === "failed") {
    return <Badge state="failed" label={failed ? `${failed} failed` : "failed"} />;
  }
  if (count > 0 && dryRun) return <Badge state="drifted" label={`${count} drifted`} />;
  if (count > 0) return <Badge state="in-sync" label={`${count} changed`} />;
  if (waiting) return <Badge state="waiting" label={`${waiting} waiting`} />;
  return <Badge state="in-sync" label="no change" />;
}

function Lines({ log, cluster }: { log: Log; cluster?: string }): VNode {
  const box = useRef<HTMLDivElement>(null);
  // It follows new lines only while the reader is at the end.
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [log, cluster]);

  function onScroll(): void {
    const { scrollTop, scrollHeight, clientHeight } = box.current!;
    atEnd.current = scrollTop + clientHeight >= scrollHeight - 8;
  }
  return (
    <div ref={box} class="lines" role="log" aria-live="off" tabIndex={0} onScroll={onScroll}>
      {log.cut && <p class="muted">Some earlier lines are not shown.</p>}
      {linesOf(log, cluster).map(({ key, time, type, text }) => (
        <div key={key} data-type={type}>
          <time dateTime={time}>{clock(time)}</time>
          <span>{text}</span>
        </div>
      ))}
    </div>
  );
}
