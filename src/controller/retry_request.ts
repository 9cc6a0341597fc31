import { ApiError, hasCode, Unreachable } from "../kube/client/api_error.ts";
import { backoff, retry } from "../system/retry.ts";

/** Repeats a request for about a minute, which outlasts a restart of the API server. */
export async function retryRequest<T>(signal: AbortSignal, request: () => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  return await retry(
    signal,
    request,
    (error, { number }) => number < maxAttempts(error) ? backoff(number, 10, 8000) : undefined,
  );
}

function maxAttempts(error: unknown): number {
  if (!(error instanceof ApiError || error instanceof Unreachable)) return 1;
  // A server that has just started knows no roles and no CRDs for a moment.
  if (hasCode(error, 403, 404)) return 9;
  return hasCode(error, 400, 405, 413, 422) ? 1 : 16;
}
