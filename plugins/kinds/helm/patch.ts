// Repairs what Helm cannot, and leaves the fields Helm's own.
import type { KubeObject, Writer } from "../../../src/plugin/mod.ts";
import { MANAGED_BY, refOf } from "./objects.ts";
import { RELEASE_NAME, RELEASE_NAMESPACE } from "./annotations.ts";
import { ownersOf } from "./ownership.ts";
import { merge } from "./set_syntax.ts";
import type { Target } from "./spec.ts";

const MANAGER = "helm";

export async function patch(object: KubeObject, { kube }: Writer): Promise<void> {
  // To the server, a patch and an apply are two owners. Helm 4 could never remove the patch's fields.
  const owners = ownersOf(await kube.patch(refOf(object), object, MANAGER));
  const [applied, patched] = ["Apply", "Update"].map((operation) =>
    owners.find((owner) => owner.manager === MANAGER && owner.operation === operation)
  );
  if (!applied || !patched) return;
  applied.fieldsV1 = merge(applied.fieldsV1, patched.fieldsV1);
  const managedFields = owners.filter((owner) => owner !== patched);
  await kube.patch(refOf(object), { metadata: { managedFields } }, MANAGER);
}

/** Gives a release an object that Hyve applied, fields and all, so that Helm can remove those. */
export async function handOver(
  object: KubeObject,
  release: Target,
  { kube }: Writer,
): Promise<void> {
  const live = await kube.get(refOf(object));
  if (!live) return;
  const metadata = {
    labels: { [MANAGED_BY]: "Helm" },
    annotations: { [RELEASE_NAME]: release.name, [RELEASE_NAMESPACE]: release.namespace },
    managedFields: ownersOf(live)
      .map((owner) => owner.manager === "hyve" ? { ...owner, manager: MANAGER } : owner),
  };
  await kube.patch(refOf(object), { metadata }, MANAGER);
}
