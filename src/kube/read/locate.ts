import { explain } from "../../model/errors.ts";
import { describeObject, isCrd, refOf } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import { defines } from "../apply/crd.ts";
import type { Type } from "../client/discovery.ts";
import { at, omit } from "../json.ts";
import { groupVersionPath, segment } from "../client/paths.ts";

/** Whether a kind is namespaced, if that is known. */
export type ScopeOf = (type: Type) => Promise<boolean | undefined>;

export async function locate(
  scopeOf: ScopeOf,
  objects: readonly KubeObject[],
  namespace: string,
  declared: readonly KubeObject[],
): Promise<KubeObject[]> {
  for (const object of objects) requireAddress(object, namespace);
  const crds = [...objects.filter(isCrd), ...declared];
  return await Promise.all(objects.map(async (object) => {
    let namespaced = await scopeOf(object);
    if (namespaced === undefined) {
      const crd = crds.find((other) => defines(other, object));
      namespaced = at(crd, "spec", "scope") !== "Cluster";
    }
    return placed(object, namespaced, namespace);
  }));
}

/** The object with a namespace if its kind has one, and without if not. */
export function placed(object: KubeObject, namespaced: boolean, namespace: string): KubeObject {
  const { metadata } = object;
  if (namespaced ? metadata.namespace : !("namespace" in metadata)) return object;
  return {
    ...object,
    metadata: namespaced ? { ...metadata, namespace } : omit(metadata, ["namespace"]),
  };
}

function requireAddress(object: KubeObject, namespace: string): void {
  try {
    groupVersionPath(object.apiVersion);
    segment("name", object.metadata.name);
    segment("namespace", object.metadata.namespace || namespace);
  } catch (error) {
    throw explain(describeObject(refOf(object)), error);
  }
}
