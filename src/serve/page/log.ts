// The log that the page shows: one chosen run, or every run since the page was opened.
import type { ExecutionView, LogView } from "../http/schemas.ts";
import { getIfFound } from "./api.ts";
import { describeRun } from "./words.ts";

const MAX_LINES = 2000;

export interface Line {
  key: string;
  time: string;
  /** The event's type, or `heading` for the start of a run. */
  type: string;
  cluster?: string;
  text: string;
}

export interface Log {
  /** The reader chose the run, so no later one is added. */
  pinned: boolean;
  /** How far it has been read. */
  run: string;
  next: number;
  lines: Line[];
  /** Some lines are no longer here. */
  cut: boolean;
}

/** `executions` are newest first. */
export async function updateLog(
  previous: Log | undefined,
  executions: ExecutionView[],
  chosen: string | undefined,
): Promise<Log | undefined> {
  const picked = executions.find(({ id }) => id === chosen);
  const pinned = picked !== undefined;
  const runs = picked ? [picked] : executions.filter(({ startedAt }) => startedAt);
  const at = previous?.pinned === pinned ? runs.findIndex(({ id }) => id === previous.run) : -1;

  let log = at < 0 ? undefined : previous;
  for (const run of runs.slice(0, Math.max(at, 0) + 1).reverse()) {
    if (log?.run !== run.id) {
      const lines = [...log?.lines ?? [], heading(run)];
      log = { pinned, run: run.id, next: 0, lines, cut: log?.cut ?? false };
    }
    log = await readOn(log);
  }
  return log;
}

/** One cluster's lines and those of no cluster, without the runs that then have nothing to say. */
export function linesOf({ lines }: Log, cluster: string | undefined): Line[] {
  return lines
    .filter((line) => !cluster || (line.cluster ?? cluster) === cluster)
    .filter((line, at, kept) => line.type !== "heading" || kept[at + 1]?.type !== "heading");
}

function heading(run: ExecutionView): Line {
  const time = run.startedAt ?? run.queuedAt;
  return { key: run.id, time, type: "heading", text: describeRun(run) };
}

async function readOn(log: Log): Promise<Log> {
  const more = await getIfFound<LogView>(`executions/${log.run}/logs?since=${log.next}`);
  if (!more || more.next === log.next) return log;
  const lines = log.lines.concat(
    more.entries.filter(({ text }) => text).map(({ seq, time, type, cluster, text }) => (
      { key: `${log.run}:${seq}`, time, type, cluster, text }
    )),
  );
  const cut = log.cut || more.dropped > 0 || lines.length > MAX_LINES;
  return { ...log, next: more.next, lines: lines.slice(-MAX_LINES), cut };
}
