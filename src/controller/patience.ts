import { ApiError, hasCode, Unreachable } from "../kube/client/api_error.ts";
import { type Problem, problemsOf } from "../model/errors.ts";

/** Rejects with the signal's own reason, which tells a shutdown from a timeout. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => (clearTimeout(timer), reject(signal.reason));
    const timer = setTimeout(() => (signal.removeEventListener("abort", abort), resolve()), ms);
    signal.addEventListener("abort", abort, { once: true });
  });
}

/** Doubles from `firstMs` with each try after the first, up to `mostMs`. */
export function backoff(tries: number, firstMs: number, mostMs: number): number {
  return Math.min(firstMs * 2 ** (tries - 1), mostMs);
}

/** Repeats a request for about a minute, which outlasts a restart of the API server. */
export async function patiently<T>(signal: AbortSignal, request: () => Promise<T>): Promise<T> {
  for (let tries = 1;; tries++) {
    signal.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      if (tries >= triesWorth(error)) throw error;
      await pause(backoff(tries, 10, 8000), signal);
    }
  }
}

function triesWorth(error: unknown): number {
  if (!(error instanceof ApiError || error instanceof Unreachable)) return 1;
  // A server that has just started knows no roles and no CRDs for a moment.
  if (hasCode(error, 403, 404)) return 9;
  return hasCode(error, 400, 405, 413, 422) ? 1 : 16;
}

export function problemOf(error: unknown): Problem {
  return problemsOf(error)[0];
}
