import { ApiError, Unreachable } from "./api_error.ts";

export interface RetryOptions {
  /** How long a busy server or a silent webhook is retried. */
  retryTimeoutMs?: number;
  /** Fail at once, unless the server asks us to slow down. */
  noRetry?: boolean;
}

/** Refusals that pass by themselves, and what is being waited for. */
const TRANSIENT: [RegExp, string][] = [
  [/failed calling webhook ("[^"]+")/, "webhook $1 to answer"],
  [/conversion webhook for (.+?) failed/, "the conversion webhook of $1 to answer"],
  [/status unknown for quota: ([\w.-]+)/, 'quota "$1" to be counted'],
  [/looking up service account (\S+\/default):/, "ServiceAccount $1 to be made"],
  [/etcdserver: (leader changed|request timed out|too many requests)/, "the API server's storage"],
];

/** What to wait for before asking again, or `undefined` if waiting would not help. */
export function transientCause(error: unknown): string | undefined {
  if (!(error instanceof ApiError)) return undefined;
  for (const [pattern, subject] of TRANSIENT) {
    const match = pattern.exec(error.words);
    if (match) return match[0].replace(pattern, subject);
  }
  if (error.code === 429) return "the API server, which is busy (HTTP 429)";
  if (error.code === 503) return "the API server, which is unavailable (HTTP 503)";
  return undefined;
}

/** A token that has just expired, or a connection that broke: one more try tells. */
export function isRetriedOnce(error: unknown, method: string): boolean {
  if (error instanceof ApiError && error.code === 401) return true;
  if (method === "POST") return false; // It may have gone through.
  if (error instanceof ApiError) return error.code === 502 || error.code === 504;
  return error instanceof Unreachable &&
    /EOF|connection (reset|lost)|broken pipe|GOAWAY/.test(error.problem.detail ?? "");
}

/** A `Retry-After` header, which holds seconds or a date, in milliseconds. */
export function retryAfterMs(header: string | undefined, now: number): number | undefined {
  if (!header) return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
