import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../model/objects.ts";
import { at, type Steps } from "../json.ts";

/** One value that differs. A side that lacks it is `undefined`. */
export interface Difference {
  /** Such as `spec.containers[name=web].image`. */
  path: string;
  /** Leads to it in the old value. */
  steps: Steps;
  before: unknown;
  after: unknown;
}

/** The differences between two JSON values, down to scalars and lists of scalars. */
export function differences(before: unknown, after: unknown): Difference[] {
  return walk({ path: "", steps: [], before, after });
}

function walk(here: Difference): Difference[] {
  const { before, after } = here;
  if (before === after) return [];
  const sides = [before, after].filter((side) => side !== undefined);
  const descend = sides.every((side) => isRecord(side) && !isHugeNumber(side))
    ? fields
    : sides.every((side) => Array.isArray(side) && side.every(isRecord))
    ? items
    : undefined;
  if (!descend) return isDeepStrictEqual(before, after) ? [] : [here];
  const inner = descend(here).flatMap(walk);
  // `emptyDir: {}` means something, though there is nothing in it.
  return inner.length === 0 && sides.length === 1 ? [here] : inner;
}

/** A manifest's integer that a double would round is kept as its digits. */
export function isHugeNumber(value: unknown): value is { rawJSON: string } {
  return (JSON as JSON & { isRawJSON(value: unknown): boolean }).isRawJSON(value);
}

function fields({ path, steps, before, after }: Difference): Difference[] {
  const keys = new Set([...Object.keys(after ?? {}), ...Object.keys(before ?? {})]);
  return [...keys].filter((key) => at(before, key) !== at(after, key)).map((key) => ({
    path: /^[\w-]+$/.test(key) ? path + (path && ".") + key : `${path}[${JSON.stringify(key)}]`,
    steps: [...steps, key],
    before: at(before, key),
    after: at(after, key),
  }));
}

function items(here: Difference): Difference[] {
  const [before, after] = [here.before ?? [], here.after ?? []] as [unknown[], unknown[]];
  const item = (label: string | number, old: number, now: number): Difference => ({
    path: `${here.path}[${label}]`,
    steps: [...here.steps, old],
    before: before[old],
    after: after[now],
  });
  const [oldNames, newNames] = [namesOf(before), namesOf(after)];
  if (oldNames && newNames) {
    const named = [...new Set([...newNames, ...oldNames])]
      .map((name) => item(`name=${name}`, oldNames.indexOf(name), newNames.indexOf(name)));
    const order = {
      ...here,
      path: `${here.path}[*].name`,
      before: oldNames.filter((name) => newNames.includes(name)),
      after: newNames.filter((name) => oldNames.includes(name)),
    };
    return order.before.length > 1 ? [order, ...named] : named;
  }
  // With the common end set aside, one inserted item does not shift all that follow it.
  let [oldEnd, newEnd] = [before.length, after.length];
  while (oldEnd > 0 && newEnd > 0 && isDeepStrictEqual(before[oldEnd - 1], after[newEnd - 1])) {
    oldEnd--, newEnd--;
  }
  return Array.from(
    { length: Math.max(oldEnd, newEnd) },
    (_, index) => item(index, index < oldEnd ? index : -1, index < newEnd ? index : -1),
  );
}

/** The names of the items, if each has one of its own. */
function namesOf(list: unknown[]): string[] | undefined {
  const names = list.map((item) => at(item, "name")).filter((name) => typeof name === "string");
  return new Set(names).size === list.length ? names : undefined;
}
