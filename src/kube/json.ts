import { isRecord } from "../model/objects.ts";

/** Keys and list indexes that lead to a field. */
export type Steps = readonly (string | number)[];

/** The value at `steps`, or `undefined` wherever the shape is not as expected. */
export function at(value: unknown, ...steps: Steps): unknown {
  for (const step of steps) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, step)) return;
    value = (value as Record<string, unknown>)[step];
  }
  return value;
}

export function listAt(value: unknown, ...steps: Steps): unknown[] {
  const list = at(value, ...steps);
  return Array.isArray(list) ? list : [];
}

export function recordAt(value: unknown, ...steps: Steps): Record<string, unknown> {
  const record = at(value, ...steps);
  return isRecord(record) ? record : {};
}

export function omit<T extends object>(record: T, keys: readonly string[]): T {
  return Object.fromEntries(Object.entries(record).filter(([key]) => !keys.includes(key))) as T;
}
