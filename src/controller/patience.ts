import { ApiError } from "../kube/api_error.ts";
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

/** The API server has answered, and would say the same again. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && [400, 403, 404, 405, 413, 422].includes(error.code);
}

export function problemOf(error: unknown): Problem {
  return problemsOf(error)[0];
}
