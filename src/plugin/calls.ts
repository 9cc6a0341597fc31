// A plugin is not type-checked when it is loaded, and need not ever return.
import { isRecord } from "../model/objects.ts";
import { TimedOut } from "../system/process.ts";
import type { Json } from "./mod.ts";

/** How long a plugin gets to notice its signal, and to record what it has made. */
const GRACE_MS = 3000;

/** Ends at the deadline or at an interrupt, even if `work` ignores its signal. */
export async function within<T>(
  step: string,
  timeoutMs: number,
  interrupt: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  interrupt.throwIfAborted();
  const stop = new AbortController();
  // A plan's `apply` may keep the signal of `plan`, which must still tell of an interrupt.
  const signal = AbortSignal.any([stop.signal, interrupt]);
  const abandoned = Promise.withResolvers<never>();
  const abort = (reason: unknown): void => {
    clearTimeout(timer);
    timer = setTimeout(abandoned.reject, GRACE_MS);
    stop.abort(reason);
  };
  let timer = setTimeout(() => abort(new TimedOut(step, timeoutMs)), timeoutMs);
  const onInterrupt = (): void => abort(interrupt.reason);
  interrupt.addEventListener("abort", onInterrupt);
  try {
    return await Promise.race([work(signal), abandoned.promise]);
  } finally {
    clearTimeout(timer);
    interrupt.removeEventListener("abort", onInterrupt);
    // A plugin that returns because it was told to stop has not finished its work.
    stop.signal.throwIfAborted();
  }
}

export function checkCommand(command: unknown): void {
  const words: unknown[] = Array.isArray(command) ? command : [];
  if (words.length > 0 && words.every((word) => typeof word === "string")) return;
  throw new TypeError(`A command must be a list of strings, such as ["git", "status"]`);
}

/** Whether it can be stored and read back the same. A Map or a Response would become `{}`. */
export function isJson(value: unknown, parents: readonly unknown[] = []): value is Json {
  if (value === null || ["string", "number", "boolean"].includes(typeof value)) return true;
  if (typeof value !== "object" || parents.includes(value)) return false;
  if (value instanceof Date || value instanceof URL) return true;
  return !(Symbol.toStringTag in value) && !(value instanceof Response) &&
    Object.values(value).every((item) => item === undefined || isJson(item, [...parents, value]));
}

/**
 * `apply: (writer) => writer.exec(…)` returns something without meaning to. Taken for a receipt, it
 * would leave `remove` with nothing to go by, and put the command's output in the state file.
 */
export function isFullerReceipt(returned: unknown, first: Json): returned is Json {
  if (!isJson(returned) || returned === null) return false;
  if (isRecord(returned) && "code" in returned && "stdout" in returned) return false;
  return first === null ||
    (typeof returned === typeof first && isRecord(returned) === isRecord(first));
}
