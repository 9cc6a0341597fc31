// Helm writes to an object that exists only if its annotations name the release.
import type { KubeObject, KubeReads, Refusal } from "../../../src/plugin/mod.ts";
import type { Checked } from "./compare.ts";
import { describe, keyOf, refOf } from "./objects.ts";
import type { Tree } from "./set_syntax.ts";
import type { Target } from "./spec.ts";

export const RELEASE_NAME = "meta.helm.sh/release-name";
export const RELEASE_NAMESPACE = "meta.helm.sh/release-namespace";

interface FieldOwner {
  manager: string;
  operation: "Apply" | "Update";
  fieldsV1: Tree;
}

export function ownersOf({ metadata }: KubeObject): FieldOwner[] {
  return (metadata.managedFields ?? []) as FieldOwner[];
}

/**
 * Sorts the objects that are new to the release and yet exist. One that Hyve applied from a
 * manifest has moved into the chart. Any other is not ours to take.
 */
export async function reviewNewcomers(
  before: readonly Checked[],
  after: readonly Checked[],
  { name, namespace }: Target,
  kube: KubeReads,
): Promise<{ adopted: KubeObject[]; refusals: Refusal[] }> {
  const known = new Set(before.map(({ object }) => keyOf(object)));
  const newcomers = after.filter(({ object, uid }) => uid && !known.has(keyOf(object)));
  const [adopted, refusals]: [KubeObject[], Refusal[]] = [[], []];
  for (const { object } of newcomers) {
    const live = await kube.get(refOf(object));
    const { [RELEASE_NAME]: release, [RELEASE_NAMESPACE]: home } = live?.metadata.annotations ?? {};
    if (!live || (release === name && home === namespace)) continue;
    if (!release && ownersOf(live).some(({ manager }) => manager === "hyve")) {
      adopted.push(object);
      continue;
    }
    const problem = release
      ? `belongs to release ${home}/${release}. Remove that first, by "delete: true" in a run of its own`
      : "exists, and holds no field that Hyve wrote. Delete it";
    const reason = `${describe(object)} ${problem}, or hand the object over with the label ` +
      `app.kubernetes.io/managed-by=Helm and the annotations ${RELEASE_NAME}=${name} and ` +
      `${RELEASE_NAMESPACE}=${namespace}.`;
    refusals.push({ object, reason });
  }
  return { adopted, refusals };
}
