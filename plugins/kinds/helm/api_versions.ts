import type { Comparison, Writer } from "../../../src/plugin/mod.ts";
import { MANAGER } from "./annotations.ts";
import { keyOf, refOf } from "./objects.ts";

/**
 * Records the fields of each custom resource that changes its version under the new one. The server
 * would refuse Helm's apply if the new version has a field that the recorded one lacks.
 */
export async function recordUnderNewVersions(
  before: readonly Comparison[],
  after: readonly Comparison[],
  { kube }: Writer,
): Promise<void> {
  const old = new Map(before.map(({ object }) => [keyOf(object), object.apiVersion]));
  for (const { object, uid } of after) {
    const { apiVersion } = object;
    const moves = (old.get(keyOf(object)) ?? apiVersion) !== apiVersion;
    const live = uid && moves && apiVersion.includes(".") && await kube.get(refOf(object));
    if (!live || !Array.isArray(live.metadata.managedFields)) continue;
    const managedFields = live.metadata.managedFields.map((entry) => ({ ...entry, apiVersion }));
    await kube.patch(refOf(object), { metadata: { managedFields } }, MANAGER);
  }
}
