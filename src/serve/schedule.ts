// When to run, and which clusters. Pure: time comes in as an argument.
import { backoff } from "../system/retry.ts";

/** How long the files must be still before a run starts. */
export const QUIET_MS = 2000;
/** Files that never stop changing must not hold off every run. */
const LONGEST_UNREST_MS = 60_000;
const FIRST_RETRY_MS = 30_000;
const LONGEST_RETRY_MS = 1_800_000;
const REVISIT_MS = 10_000;

export type Trigger = "start" | "interval" | "change" | "retry" | "revisit" | "request";

/** The named clusters, or the whole repository but for some. */
export type Selection = { names: readonly string[] } | { except: readonly string[] };
export const EVERYTHING: Selection = { except: [] };

/** A cycle's end. A cluster is `busy` with its own status, and `blocked` by another cluster. */
export type Ending = "settled" | "failed" | "busy" | "blocked";

/** Why a cluster does not simply follow the interval. */
type Exception =
  | { ending: "failed"; failures: number; dueAt: number }
  | { ending: "busy"; dueAt: number }
  | { ending: "blocked" };

export interface Schedule {
  readonly intervalMs: number;
  /** When the whole repository is next due. Absent before the first run. */
  readonly wholeAt?: number;
  readonly exceptions: ReadonlyMap<string, Exception>;
  /** The first and latest of the file changes that no run has seen. */
  readonly changed?: { first: number; last: number };
}

export interface Work {
  trigger: Trigger;
  selection: Selection;
}

export function newSchedule(intervalMs: number): Schedule {
  return { intervalMs, exceptions: new Map() };
}

export function afterChange(schedule: Schedule, now: number): Schedule {
  return { ...schedule, changed: { first: schedule.changed?.first ?? now, last: now } };
}

/** No run starts before this, since the files may be half written. */
export function quietAt({ changed }: Schedule): number {
  return changed ? Math.min(changed.last + QUIET_MS, changed.first + LONGEST_UNREST_MS) : 0;
}

/** When a run is next due, if nothing else happens. */
export function nextRunAt(schedule: Schedule): number {
  if (schedule.changed) return quietAt(schedule);
  const times = [...schedule.exceptions.values()].map((it) => "dueAt" in it ? it.dueAt : Infinity);
  return Math.min(schedule.wholeAt ?? 0, ...times);
}

export function dueWork(schedule: Schedule, now: number): Work | undefined {
  if (now < nextRunAt(schedule)) return undefined;
  if (schedule.wholeAt === undefined) return { trigger: "start", selection: EVERYTHING };
  // The change may be the cure, so it overrides every back-off.
  if (schedule.changed) return { trigger: "change", selection: EVERYTHING };

  const those = (test: (exception: Exception) => boolean): string[] =>
    [...schedule.exceptions].filter(([, exception]) => test(exception)).map(([name]) => name);
  if (now >= schedule.wholeAt) {
    const except = those((it) => it.ending === "failed" && now < it.dueAt);
    return { trigger: "interval", selection: { except } };
  }
  const retrying = those((it) => it.ending === "failed" && now >= it.dueAt).length > 0;
  // Whoever is not backing off comes along, or a hundred new clusters would make a hundred runs.
  const names = those((it) => it.ending !== "failed" || now >= it.dueAt);
  return { trigger: retrying ? "retry" : "revisit", selection: { names } };
}

/** `endings` lacks the clusters that are gone, and those that the run never reached. */
export function afterRun(
  schedule: Schedule,
  selection: Selection,
  endings: ReadonlyMap<string, Ending>,
  now: number,
): Schedule {
  const { intervalMs } = schedule;
  const exceptions = new Map([...schedule.exceptions].filter(([n]) => !selects(selection, n)));
  for (const [name, ending] of endings) {
    exceptions.delete(name);
    if (ending === "failed") {
      const failures = failuresOf(schedule, name) + 1;
      exceptions.set(name, { ending, failures, dueAt: now + backOff(failures, intervalMs) });
    } else if (ending === "busy") {
      exceptions.set(name, { ending, dueAt: now + Math.min(REVISIT_MS, intervalMs / 2) });
    } else if (ending === "blocked") exceptions.set(name, { ending });
  }
  if ("names" in selection) return { ...schedule, exceptions };
  return { intervalMs, exceptions, wholeAt: now + intervalMs };
}

/** Soon at first, as most failures pass, then twice as long each time. */
export function backOff(failures: number, intervalMs: number): number {
  const firstMs = Math.min(FIRST_RETRY_MS, intervalMs);
  return backoff(failures, firstMs, Math.max(LONGEST_RETRY_MS, intervalMs));
}

/** How many of the cluster's cycles have failed in a row. */
export function failuresOf({ exceptions }: Schedule, cluster: string): number {
  const exception = exceptions.get(cluster);
  return exception?.ending === "failed" ? exception.failures : 0;
}

/** When the cluster is next due, file changes aside. */
export function nextVisitAt({ exceptions, wholeAt = 0 }: Schedule, cluster: string): number {
  const exception = exceptions.get(cluster);
  if (exception?.ending === "failed") return exception.dueAt;
  return exception?.ending === "busy" ? Math.min(exception.dueAt, wholeAt) : wholeAt;
}

export function selects(selection: Selection, cluster: string): boolean {
  return "names" in selection
    ? selection.names.includes(cluster)
    : !selection.except.includes(cluster);
}

/** Every cluster that either selects. */
export function union(a: Selection, b: Selection): Selection {
  if ("except" in a) return { except: a.except.filter((name) => !selects(b, name)) };
  if ("except" in b) return union(b, a);
  return { names: [...new Set([...a.names, ...b.names])] };
}
