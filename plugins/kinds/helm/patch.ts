// Repairs what Helm cannot, and leaves the fields Helm's own.
import type { KubeObject, Writer } from "../../../src/plugin/mod.ts";
import { outputOf } from "../common.ts";
import type { Environment } from "./command.ts";
import { describe } from "./objects.ts";
import { merge, type Tree } from "./set_syntax.ts";

interface FieldOwner {
  manager: string;
  operation: "Apply" | "Update";
  fieldsV1: Tree;
}

/** A merge patch, which unlike an apply replaces lists whole. */
export async function patch(object: KubeObject, env: Environment, writer: Writer): Promise<void> {
  const { name, namespace } = object.metadata;
  const [version, group = ""] = object.apiVersion.split("/").reverse();
  const command = [
    ...["kubectl", "patch", "--type=merge", "--field-manager=helm", "--patch-file=/dev/stdin"],
    ...["--output=json", "--show-managed-fields"],
    ...namespace ? [`--namespace=${namespace}`] : [],
    ...["--", `${object.kind}.${version}.${group}`, name],
  ];
  const send = async (body: object): Promise<KubeObject> => {
    const result = await writer.exec(command, { env, stdin: JSON.stringify(body) });
    return JSON.parse(outputOf(result, `Cannot repair ${describe(object)}`));
  };

  // To the server, a patch and an apply are two owners. Helm 4 could never remove the patch's fields.
  const owners = ((await send(object)).metadata.managedFields ?? []) as FieldOwner[];
  const [applied, patched] = ["Apply", "Update"].map((operation) =>
    owners.find((owner) => owner.manager === "helm" && owner.operation === operation)
  );
  if (!applied || !patched) return;
  applied.fieldsV1 = merge(applied.fieldsV1, patched.fieldsV1);
  await send({ metadata: { managedFields: owners.filter((owner) => owner !== patched) } });
}
