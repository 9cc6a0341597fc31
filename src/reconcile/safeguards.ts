// Reasons not to go ahead with a write.
import { isImmutable } from "../kube/apply/refusal.ts";
import { HyveError, InputError, type Problem } from "../model/errors.ts";
import { describeObject, isCustom, refOf } from "../model/objects.ts";
import type { Change, ObjectRef } from "../plugin/mod.ts";
import type { Emit } from "../report/events.ts";
import type { Declared } from "./declared.ts";
import { admitsOthers } from "./footprint.ts";
import { crdKindOf, optsOut, PRUNE_ANNOTATION } from "./leftovers.ts";
import type { ReadLink } from "./link.ts";
import type { Observation } from "./observe.ts";

/**
 * What the server refuses now it will refuse in the apply, so none of the entry is written, unless
 * the server's rules are about to change. `skipped` is what a dry run would have applied by now.
 */
export function reviewRefusals(
  { refusals, changes, plan }: Observation,
  skipped: readonly Observation[] | undefined,
  emit: Emit,
): void {
  const [first, ...rest] = refusals.map(({ object, reason, code }) => ({
    ...(code && { code }),
    message: `${plan ? "It would fail on" : "The server refuses"} ${describeObject(refOf(object))}`,
    detail: reason,
    ...isImmutable(reason) &&
      {
        hint:
          "Hyve never deletes an object to change it. Restore the field, or delete it yourself.",
      },
  }));
  if (!first) return;
  const isRefused = ({ kind, name }: Change): boolean =>
    refusals.some(({ object }) => object.kind === kind && object.metadata.name === name);
  const rulesChange = [...changes, ...skipped?.flatMap((earlier) => earlier.changes) ?? []].some((
    change,
  ) =>
    change.action === "update" && admitsOthers({ apiVersion: "", ...change }) && !isRefused(change)
  );
  // A release's hook or operator may install CRDs that no plan shows.
  const mayGetItsCrd = skipped?.some(({ plan }) => plan) &&
    refusals.every(({ object, code }) => isCustom(object) && code === "kind-not-served");
  if (!rulesChange && !mayGetItsCrd) throw new InputError([first, ...rest]);
  for (const problem of skipped ? [first, ...rest] : []) {
    emit({
      type: "warning",
      ...problem,
      hint: "Not verified: it may pass once what comes before is applied.",
    });
  }
}

/** A managed kind deletes for itself, so the host can only stop it from starting. */
export async function refuseCollateral(
  { changes }: Observation,
  declared: Declared,
  link: ReadLink,
): Promise<void> {
  const deleted = changes.flatMap(({ action, apiVersion, ...ref }) =>
    action === "delete" && apiVersion ? [{ apiVersion, ...ref }] : []
  );
  const problem = await collateral(deleted, declared, link);
  if (problem) throw new HyveError(problem.message, problem);
}

/** Why a managed kind must not delete these objects, if it must not. */
export async function collateral(
  objects: readonly ObjectRef[],
  declared: Declared,
  link: ReadLink,
): Promise<Problem | undefined> {
  const problems = await Promise.all(objects.map(async (ref): Promise<Problem | undefined> => {
    const live = await (await link.reader()).find(ref);
    if (!live) return undefined;
    const message = (why: string): string => `It would delete ${describeObject(ref)}, ${why}`;
    if (optsOut(live)) {
      const hint = "Remove the annotation if the object may go.";
      return { message: message(`which has the annotation ${PRUNE_ANNOTATION}: disabled`), hint };
    }
    const hint =
      "Nothing was deleted. Helm spares an object to which the deployed chart gives the annotation " +
      "helm.sh/resource-policy: keep. If the object may go, take it out of the other entry first.";
    const declarer = declared.declarer(refOf(live), String(live.metadata.uid));
    if (declarer) return { message: message(`which resource "${declarer}" declares`), hint };
    const inside = declared.inside(refOf(live), crdKindOf(live));
    return inside && {
      message: message(`and with it ${describeObject(inside.ref)} of resource "${inside.entry}"`),
      hint,
    };
  }));
  return problems.find((problem) => problem);
}
