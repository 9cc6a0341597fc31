import { HyveError, type Problem } from "../../model/errors.ts";
import { canonicalJson } from "../../model/hash.ts";
import { describeObject } from "../../model/objects.ts";
import type { Change, FieldChange, KubeObject } from "../../plugin/mod.ts";
import type { Reporter } from "../../report/events.ts";
import type { KnownPlan } from "./entry_plan.ts";
import { ignoreRules } from "../../kube/ignore_rules.ts";

const LISTED = 3;

/**
 * Throws unless the cluster shows what was applied. `remaining` is what still differs. A field that
 * another manager has set to a new value since the write is only a warning: the write did hold.
 */
export function confirmApplied(
  plan: Pick<KnownPlan, "entry" | "changes" | "objects">,
  remaining: readonly Change[],
  reporter: Reporter,
): void {
  if (remaining.length === 0) return;
  const valueOf = (change: Change, { path, before }: FieldChange): string =>
    `${describeObject(change)} ${path} ${canonicalJson(before)}`;
  const earlier = new Set(
    plan.changes.flatMap((change) => change.fields?.map((field) => valueOf(change, field)) ?? []),
  );
  const wasOverwritten = (change: Change): boolean =>
    !!change.fields?.length &&
    change.fields.every((field) => field.manager && !earlier.has(valueOf(change, field)));

  const undone = remaining.filter((change) => !wasOverwritten(change));
  if (undone.length > 0) {
    const { message, ...rest } = problem("The write did not hold", undone, plan.objects);
    throw new HyveError(message, rest);
  }
  const warning = problem(
    "It was applied, but something else has written since",
    remaining,
    plan.objects,
  );
  reporter.emit({ type: "warning", resource: plan.entry.name, ...warning });
}

function problem(
  lead: string,
  changes: readonly Change[],
  declared: readonly KubeObject[],
): Problem {
  const describeField = ({ path, manager }: FieldChange): string =>
    manager ? `${path} (set by ${manager})` : path;
  const listed = changes.slice(0, LISTED).map(({ fields = [], ...ref }) =>
    [describeObject(ref), ...fields.slice(0, LISTED).map(describeField)].join(" ")
  );
  const more = changes.length > LISTED ? ` and ${changes.length - LISTED} more` : "";
  const rules = ignoreRules(changes, declared);
  return {
    message: `${lead}: ${listed.join(", ")}${more} still differs`,
    ...rules &&
      { hint: `If a webhook or a controller should own this, add to the entry: ${rules}` },
  };
}
