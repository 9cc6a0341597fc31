// Repairs what Helm cannot, and leaves the fields Helm's own.
import type { KubeObject, Writer } from "../../../src/plugin/mod.ts";
import { outputOf } from "../common.ts";
import type { Environment } from "./command.ts";
import { describe, MANAGED_BY, refOf } from "./objects.ts";
import { ownersOf, RELEASE_NAME, RELEASE_NAMESPACE } from "./ownership.ts";
import { merge } from "./set_syntax.ts";
import type { Target } from "./spec.ts";

export async function patch(object: KubeObject, env: Environment, writer: Writer): Promise<void> {
  // To the server, a patch and an apply are two owners. Helm 4 could never remove the patch's fields.
  const owners = ownersOf(await send(object, object, env, writer));
  const [applied, patched] = ["Apply", "Update"].map((operation) =>
    owners.find((owner) => owner.manager === "helm" && owner.operation === operation)
  );
  if (!applied || !patched) return;
  applied.fieldsV1 = merge(applied.fieldsV1, patched.fieldsV1);
  const managedFields = owners.filter((owner) => owner !== patched);
  await send(object, { metadata: { managedFields } }, env, writer);
}

/** Gives a release an object that Hyve applied, fields and all, so that Helm can remove those. */
export async function handOver(
  object: KubeObject,
  release: Target,
  env: Environment,
  writer: Writer,
): Promise<void> {
  const live = await writer.kube.get(refOf(object));
  if (!live) return;
  const metadata = {
    labels: { [MANAGED_BY]: "Helm" },
    annotations: { [RELEASE_NAME]: release.name, [RELEASE_NAMESPACE]: release.namespace },
    managedFields: ownersOf(live)
      .map((owner) => owner.manager === "hyve" ? { ...owner, manager: "helm" } : owner),
  };
  await send(object, { metadata }, env, writer);
}

/** A merge patch, which unlike an apply replaces lists whole. */
async function send(
  object: KubeObject,
  body: object,
  env: Environment,
  writer: Writer,
): Promise<KubeObject> {
  const { name, namespace } = object.metadata;
  const [version, group = ""] = object.apiVersion.split("/").reverse();
  const command = [
    ...["kubectl", "patch", "--type=merge", "--field-manager=helm", "--patch-file=/dev/stdin"],
    ...["--output=json", "--show-managed-fields"],
    ...namespace ? [`--namespace=${namespace}`] : [],
    ...["--", `${object.kind}.${version}.${group}`, name],
  ];
  const result = await writer.exec(command, { env, stdin: JSON.stringify(body) });
  return JSON.parse(outputOf(result, `Cannot patch ${describe(object)}`));
}
