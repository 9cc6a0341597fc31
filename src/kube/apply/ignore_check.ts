// A rule that matches nothing protects nothing, and its author finds out when a field is reset.
import { suggest } from "../../input/nearest.ts";
import type { ResourceEntry } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import { isRecord } from "../../model/objects.ts";
import type { IgnoreRule, KubeObject } from "../../plugin/mod.ts";
import { at, type Steps } from "../json.ts";
import { ruledPaths } from "./ignore.ts";

/** Throws if one of the entry's rules can match no field of its objects. */
export function checkIgnoreRules(
  { ignore, location }: Pick<ResourceEntry, "ignore" | "location">,
  objects: readonly KubeObject[],
): void {
  // A kind that has no objects may read the rules in its own way.
  if (objects.length === 0) return;
  for (const rule of ignore) {
    const [cause, hint] = whyUnmatched(rule, objects) ?? [];
    if (!cause) continue;
    const message = `The ignore rule for ${rule.path} can match nothing: ${cause}`;
    throw new HyveError(message, { hint, location });
  }
}

function whyUnmatched(
  rule: IgnoreRule,
  objects: readonly KubeObject[],
): [cause: string, hint: string | undefined] | undefined {
  const ofKind = objects.filter(({ kind }) => (rule.kind ?? kind) === kind);
  if (ofKind.length === 0) {
    const kinds = [...new Set(objects.map(({ kind }) => kind))];
    return [`the entry has no object of the kind "${rule.kind}"`, suggest(rule.kind!, kinds)];
  }
  const paths = ofKind.flatMap((object) =>
    ruledPaths(object, [rule]).map((steps) => ({ object, steps }))
  );
  if (paths.length === 0) {
    const names = [...new Set(ofKind.map(({ metadata }) => metadata.name))];
    const cause = `the entry has no ${rule.kind ?? "object"} named "${rule.name}"`;
    return [cause, suggest(rule.name!, names)];
  }
  if (paths.some(({ object, steps }) => canReach(object, steps))) return undefined;
  return [
    "the path leads through a plain value, or to an item that a list does not have",
    "Name a list's item by its index in the manifest, as in /spec/containers/0/image.",
  ];
}

/** A key that is not declared may still be in the live object. */
function canReach(declared: unknown, [step, ...rest]: Steps): boolean {
  if (step === undefined || declared === undefined || declared === null) return true;
  const isItem = Array.isArray(declared) && /^\d+$/.test(`${step}`) && +step < declared.length;
  return (isItem || isRecord(declared)) && canReach(at(declared, step), rest);
}
