import { isDeepStrictEqual } from "node:util";
import type { Comparison, Context, KubeObject } from "../../../src/plugin/mod.ts";
import { isRecord } from "../common.ts";
import { editManifest, keyOf } from "./objects.ts";

/** Edits a rendered manifest so that ignored fields hold their live values. */
export function keepIgnoredFields(
  manifest: string,
  comparisons: readonly Comparison[],
  namespace: string,
  ctx: Context,
): string {
  const planned = new Map(comparisons.map((item) => [keyOf(item.object, namespace), item]));
  const edit = (rendered: KubeObject): unknown[] => {
    const found = planned.get(keyOf(rendered, namespace));
    return [found ? carryOver(found.object, found.toApply, rendered) : rendered];
  };
  return editManifest(manifest, edit, ctx);
}

/** `target`, with the differences between `from` and `to` made in it too. */
function carryOver(from: unknown, to: unknown, target: unknown): unknown {
  if (isDeepStrictEqual(from, to)) return target;
  if (isRecord(from) && isRecord(to) && isRecord(target)) {
    const keys = Object.keys({ ...target, ...to });
    const entries = keys.map((key) => [key, carryOver(from[key], to[key], target[key])]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  if (Array.isArray(from) && Array.isArray(to) && Array.isArray(target)) {
    if (from.length !== to.length || to.length !== target.length) return to;
    return target.map((item, index) => carryOver(from[index], to[index], item));
  }
  return to;
}
