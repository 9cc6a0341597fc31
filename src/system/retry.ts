import { setTimeout } from "node:timers/promises";

export interface Attempt {
  /** Starts at 1. */
  number: number;
  /** Since the first attempt ended. */
  elapsedMs: number;
}

/** Rejects with the signal's own reason, which tells a shutdown from a timeout. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/** Repeats `work` while it throws. `delayAfter` gives the wait, or `undefined` to throw the error. */
export async function retry<T>(
  signal: AbortSignal,
  work: (attempt: number) => Promise<T>,
  delayAfter: (error: unknown, attempt: Attempt) => number | undefined,
): Promise<T> {
  let start: number | undefined;
  for (let number = 1;; number++) {
    try {
      return await work(number);
    } catch (error) {
      start ??= performance.now();
      const delayMs = delayAfter(error, { number, elapsedMs: performance.now() - start });
      if (delayMs === undefined) throw error;
      await sleep(delayMs, signal);
    }
  }
}

/** Yields at once, then after growing delays, and for the last time when `timeoutMs` is over. */
export async function* poll(signal: AbortSignal, timeoutMs: number): AsyncGenerator<Attempt> {
  yield { number: 1, elapsedMs: 0 };
  const start = performance.now();
  for (let number = 1;; number++) {
    const delayMs = backoffWithin(timeoutMs, { number, elapsedMs: performance.now() - start });
    if (delayMs === undefined) return;
    await sleep(delayMs, signal);
    yield { number: number + 1, elapsedMs: performance.now() - start };
  }
}

/** The delay after attempt `number`: `firstMs`, then twice as long each time, up to `maxMs`. */
export function backoff(number: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** (number - 1), maxMs);
}

/** A delay that grows slowly from 25 ms, or `undefined` if `timeoutMs` would pass within `minMs`. */
export function backoffWithin(
  timeoutMs: number,
  { number, elapsedMs }: Attempt,
  { minMs = 0, maxMs = 1000 }: { minMs?: number; maxMs?: number } = {},
): number | undefined {
  const leftMs = timeoutMs - elapsedMs;
  if (leftMs <= minMs) return undefined;
  return Math.min(leftMs, Math.max(minMs, Math.min(25 * 1.6 ** (number - 1), maxMs)));
}
