import { groupOf, isCrd } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import type { Type } from "../client/discovery.ts";
import { at, listAt } from "../json.ts";

export const CRDS = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
};

/** Whether `crd` is the CustomResourceDefinition of this kind, in whatever version. */
export function defines(crd: KubeObject, { apiVersion, kind }: Type): boolean {
  return isCrd(crd) && at(crd, "spec", "group") === groupOf(apiVersion) &&
    at(crd, "spec", "names", "kind") === kind;
}

export function servedTypes(crd: KubeObject): Type[] {
  return listAt(crd, "spec", "versions")
    .filter((version) => at(version, "served") === true)
    .map((version) => ({
      apiVersion: `${at(crd, "spec", "group")}/${at(version, "name")}`,
      kind: String(at(crd, "spec", "names", "kind")),
    }));
}
