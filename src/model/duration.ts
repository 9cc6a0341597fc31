import * as z from "zod";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION = /^(?:\d+(?:\.\d+)?(?:ms|s|m|h))+$/;
/** Timers overflow past this, and would fire at once. */
const LONGEST_MS = 2 ** 31 - 1;

/** Reads `90s`, `5m` or `1h30m` as milliseconds. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  let total = 0;
  for (const [, amount, unit] of text.matchAll(/([\d.]+)([a-z]+)/g)) {
    total += Number(amount) * UNIT_MS[unit!]!;
  }
  return Math.min(Math.round(total), LONGEST_MS);
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const parts = {
    h: Math.floor(seconds / 3600),
    m: Math.floor(seconds / 60) % 60,
    s: seconds % 60,
  };
  return Object.entries(parts).filter(([, n]) => n > 0).map(([unit, n]) => n + unit).join("");
}

/** A duration as written, parsed to milliseconds. */
export const durationSchema = z.string()
  .regex(DURATION, "expected a duration such as 90s, 5m or 1h30m")
  .transform((text) => parseDuration(text)!);
