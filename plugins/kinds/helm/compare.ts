import type { Comparison, KubeObject, KubeReads } from "../../../src/plugin/mod.ts";
import { isRecord } from "../common.ts";
import { refOf } from "./objects.ts";

/** Helm 3 installs objects that do not fit their schema, but the server will not try them. */
export const MISFIT =
  /not declared in schema|unknown field|duplicate entries|associative list|expected .*, got |failed to create typed/;

export interface Checked extends Comparison {
  /** Why the server would not try it, where that is no sign of a hand edit. */
  unknown?: string;
  /** RBAC does not allow the check. */
  forbidden?: boolean;
}

/**
 * Helm once wrote these objects, or is about to. So a refusal that remains in `rejected` means
 * that the live object stands in the way, as a Service whose port was renumbered does.
 */
export async function compare(
  objects: KubeObject[],
  namespace: string,
  kube: KubeReads,
): Promise<Checked[]> {
  if (objects.length === 0) return [];
  const comparisons = await kube.compare(objects, namespace);
  return await Promise.all(comparisons.map(async (comparison) => {
    const { rejected, uid, toApply } = comparison;
    if (!rejected || !uid) return comparison;
    const innocent = MISFIT.test(rejected) || contains(await kube.get(refOf(toApply)), toApply);
    if (!innocent) return comparison;
    return { ...comparison, rejected: undefined, code: undefined, unknown: rejected };
  }));
}

/** Every value that is declared, and not blank, is there. */
function contains(live: unknown, declared: unknown): boolean {
  if (Array.isArray(declared)) {
    const items = Array.isArray(live) ? live : [];
    return declared.every((item) => items.some((other) => contains(other, item)));
  }
  if (isRecord(declared)) {
    const fields = isRecord(live) ? live : {};
    return Object.entries(declared).every(([key, value]) => contains(fields[key], value));
  }
  return declared === "" || (live === undefined ? !declared : String(live) === String(declared));
}
