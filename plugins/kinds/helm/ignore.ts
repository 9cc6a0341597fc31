import { isDeepStrictEqual } from "node:util";
import type { Comparison, KubeObject, Reader } from "../../../src/plugin/mod.ts";
import { isRecord } from "../common.ts";
import { keyOf } from "./objects.ts";
import { yamlSafeJson } from "./values.ts";

/** Edits a rendered manifest so that ignored fields hold their live values. */
export function keepIgnoredFields(
  manifest: string,
  comparisons: readonly Comparison[],
  namespace: string,
  ctx: Pick<Reader, "parseObjects" | "parseYaml">,
): string {
  const planned = new Map(comparisons.map((item) => [keyOf(item.object, namespace), item]));
  const edit = (rendered: KubeObject): unknown => {
    const found = planned.get(keyOf(rendered, namespace));
    return found ? carryOver(found.object, found.toApply, rendered) : rendered;
  };
  return manifest.split(/^---[ \t]*\r?\n/m).flatMap((document) => {
    // A hook may have only a generateName, so it is told apart before it is read as an object.
    if (ctx.parseYaml(document, "the rendered chart").some(isHook)) return [document];
    const objects = ctx.parseObjects(document, "the rendered chart");
    const edited = objects.map(edit);
    return isDeepStrictEqual(objects, edited) ? [document] : edited.map(yamlSafeJson);
  }).join("\n---\n");
}

function isHook(document: unknown): boolean {
  const metadata = isRecord(document) ? document.metadata : undefined;
  return isRecord(metadata) && isRecord(metadata.annotations) &&
    "helm.sh/hook" in metadata.annotations;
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
