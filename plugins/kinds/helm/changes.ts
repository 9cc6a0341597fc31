import type { Change, FieldChange, Json, KubeObject, Reader } from "../../../src/plugin/mod.ts";
import { isRecord, isSecret } from "../common.ts";
import type { Checked } from "./compare.ts";
import { keyOf, refOf } from "./objects.ts";

/** What differs. A check that failed is a change or a warning, never silently "in sync". */
export function changesOf(comparisons: readonly Checked[], ctx: Reader): Change[] {
  return comparisons.flatMap(({ object, uid, change, rejected, unknown }): Change[] => {
    if (unknown) ctx.warn(`drift is unknown, since the server refuses a dry run of ${unknown}`);
    if (!rejected) return change ? [change] : [];
    const note = `the server refuses a dry run of ${rejected}`;
    return [{ ...change, ...refOf(object), action: uid ? "update" : "create", note }];
  });
}

/**
 * What an upgrade from the objects `before` would change. A dry run shows nothing that would be
 * removed, since those fields and objects are Helm's and not ours.
 */
export function upgradeChanges(
  before: readonly Checked[],
  after: readonly Checked[],
  ctx: Reader,
): Change[] {
  const live = new Map(
    before.filter(({ uid }) => uid).map(({ object }) => [keyOf(object), object]),
  );
  const changes = after.flatMap((comparison): Change[] => {
    const { object, rejected } = comparison;
    if (rejected) ctx.warn(`Helm may fail, since the server refuses a dry run of ${rejected}`);
    const [change] = changesOf([comparison], ctx);
    const shown = change?.fields ?? [];
    const removed = removedFields(live.get(keyOf(object)), object)
      .filter(({ path }) => !shown.some((field) => overlap(field.path, path)));
    if (removed.length === 0) return change ? [change] : [];
    return [{ action: "update", ...refOf(object), ...change, fields: [...shown, ...removed] }];
  });
  const deleted = dropped(before, after)
    .filter(({ metadata }) => metadata.annotations?.["helm.sh/resource-policy"] !== "keep");
  return [...changes, ...deleted.map((object): Change => ({ action: "delete", ...refOf(object) }))];
}

/** The live objects of `before` that `after` lacks. */
export function dropped(before: readonly Checked[], after: readonly Checked[]): KubeObject[] {
  const kept = new Set(after.map(({ object }) => keyOf(object)));
  return before.filter(({ object, uid }) => uid && !kept.has(keyOf(object)))
    .map(({ object }) => object);
}

function overlap(a: string, b: string): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  return long.startsWith(short) && /^($|[.[])/.test(long.slice(short.length));
}

/** With paths as the host writes them: `spec.containers[name=web].image`. */
function removedFields(before: KubeObject | undefined, after: KubeObject): FieldChange[] {
  const walk = (old: unknown, next: unknown, path: string): FieldChange[] => {
    if (isRecord(old) && (isRecord(next) || next === undefined)) {
      return Object.entries(old).flatMap(([key, value]) => {
        const step = /^[\w-]+$/.test(key) ? (path && ".") + key : `[${JSON.stringify(key)}]`;
        return walk(value, next?.[key], path + step);
      });
    }
    if (Array.isArray(old) && Array.isArray(next)) {
      // Most other lists are replaced whole, which the dry run does show.
      return old.filter((item) => item?.name !== undefined).flatMap((item) =>
        walk(item, next.find((other) => other?.name === item.name), `${path}[name=${item.name}]`)
      );
    }
    if (old === undefined || next !== undefined) return [];
    return [{ path, before: isSecret(after) ? "(hidden)" : old as Json }];
  };
  return walk(before, after, "");
}
