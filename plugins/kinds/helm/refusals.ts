// What a repair or Helm is sure to fail on, so that a dry run fails too.
import type { Context, KubeReads, Refusal } from "../../../src/plugin/mod.ts";
import { isRecord } from "../common.ts";
import { type Checked, MISFIT } from "./compare.ts";
import { hookObjects, keyOf } from "./objects.ts";
import type { Hook } from "./release.ts";

const INVALID = /(Invalid|Required|Unsupported) value/;
const WRONG_TYPE = /expected [^,]*, got /;
const DENIED = /denied (the )?request/;
const TWIN = "hyve-dry-run";

export interface HelmRun {
  /** It would use server-side apply, which takes only objects that fit their schema. */
  serverSide: boolean;
  /** Some charts delete a StatefulSet in a hook, in order to change what is immutable. */
  hookMayDelete: boolean;
  /** The objects that the release has now. */
  stored: readonly Checked[];
}

/** Any other refusal may be for a field that the repair would remove. */
export function repairRefusals(comparisons: readonly Checked[]): Refusal[] {
  return comparisons.flatMap(({ object, rejected: reason = "", code }) =>
    code || DENIED.test(reason) ? [{ object, reason, code }] : []
  );
}

/** Any other refusal may go away as Helm works. */
export async function helmRefusals(
  comparisons: readonly Checked[],
  { serverSide, hookMayDelete, stored }: HelmRun,
  kube: KubeReads,
): Promise<Refusal[]> {
  const newKinds = comparisons.flatMap(({ object: { kind, spec }, uid }) =>
    !uid && kind === "CustomResourceDefinition" && isRecord(spec) && isRecord(spec.names)
      ? [`${spec.group}/${spec.names.kind}/`]
      : []
  );
  const tolerated = new Set(stored.map(({ unknown }) => unknown));
  const isFinal = async (comparison: Checked, reason: string): Promise<boolean> => {
    const { uid, code, rejected } = comparison;
    if (MISFIT.test(reason)) {
      return serverSide || (WRONG_TYPE.test(reason) && !tolerated.has(reason));
    }
    if (!rejected) return false;
    if (code === "kind-not-served") return true;
    if (!uid) return INVALID.test(reason);
    if (code === "immutable-field") return !hookMayDelete;
    return INVALID.test(reason) && await isInvalidInItself(comparison, kube);
  };
  const refusals = comparisons.map(async (comparison): Promise<Refusal[]> => {
    const { object, code, rejected, unknown } = comparison;
    if (newKinds.some((prefix) => keyOf(object).startsWith(prefix))) {
      return [{
        object,
        reason: "Helm needs its CRD first. Move that to crds/ or an earlier entry.",
      }];
    }
    const reason = rejected ?? unknown;
    return reason && await isFinal(comparison, reason) ? [{ object, reason, code }] : [];
  });
  return (await Promise.all(refusals)).flat();
}

/** Helm applies and deletes a hook by its name, and by default deletes it before it makes it. */
export function hookRefusals(hooks: readonly Hook[], serverSide: boolean, ctx: Context): Refusal[] {
  const reason = serverSide
    ? "Helm 4 cannot apply a hook that has only a generateName. Give it a name."
    : "Helm cannot delete a hook that has only a generateName. Give it a name.";
  return hooks.filter(({ name, delete_policies }) =>
    !name && (serverSide || delete_policies?.join() !== "hook-failed")
  ).flatMap((hook) => hookObjects(hook, ctx)).map((object) => ({ object, reason }));
}

/** A live field that Helm would remove may be the cause. Under another name, there is none. */
async function isInvalidInItself(
  { toApply, rejected }: Checked,
  kube: KubeReads,
): Promise<boolean> {
  const twin = { ...toApply, metadata: { ...toApply.metadata, name: TWIN } };
  // Someone may have the right to patch only the objects that exist.
  const [comparison] = await kube.compare([twin]).catch(() => []);
  const reasons = comparison?.rejected?.split(`${TWIN}: `)[1]?.split("; ") ?? [];
  return reasons.some((reason) => INVALID.test(reason) && rejected!.includes(reason));
}
