import type { Outcome } from "../report/events.ts";
import { backoff } from "../system/retry.ts";

const FIRST_RETRY_MS = 5000;
/** A cluster that is being made or removed is asked about at least this often. */
const LONGEST_WAIT_MS = 60_000;

export interface ScheduleInput {
  outcome: Outcome;
  /** Cycles in a row with that outcome. */
  streak: number;
  intervalMs: number;
  /** Not positive, or not a number, if there is no expiry ahead. */
  expiresInMs: number;
}

/** How long an object that nobody changes goes until its next cycle. */
export function nextDelay(
  { outcome, streak, intervalMs, expiresInMs }: ScheduleInput,
  random: number = Math.random(),
): number {
  const mostMs = Math.min(intervalMs, expiresInMs > 0 ? expiresInMs : Infinity);
  if (outcome === "failed") return backoff(streak, FIRST_RETRY_MS, mostMs);
  if (outcome === "waiting") {
    return backoff(streak, FIRST_RETRY_MS, Math.min(mostMs, LONGEST_WAIT_MS));
  }
  // Clusters that were applied together drift apart, rather than always falling due at once.
  return Math.min(mostMs, intervalMs * (1 - random / 10));
}
