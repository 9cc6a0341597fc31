// The Go program's state. It is converted here when it is loaded, so that nothing else knows of it.
import type { AppliedResource, ClusterState } from "./state.ts";

/** Gives the same object if there is nothing to convert. */
export function fromGoState(state: ClusterState): ClusterState {
  const resources = Object.entries(state.appliedResources);
  if (!resources.some(([, resource]) => isGoRelease(resource))) return state;
  const converted = resources.map(([name, resource]) => [
    name,
    isGoRelease(resource) ? convertRelease(name, resource) : resource,
  ]);
  return { ...state, appliedResources: Object.fromEntries(converted) };
}

/** The key by which the state format marks a release, beside its `kind`. */
export function releaseMark(kind: string | undefined): Pick<AppliedResource, "helm"> {
  return { helm: kind === "helm" || undefined };
}

/** A release lives in its cluster, even if it has no objects. */
export function isRelease({ kind }: { kind?: string }): boolean {
  return kind === "helm";
}

function isGoRelease({ helm, id }: AppliedResource): boolean {
  return helm === true && id === undefined;
}

/** It has no receipt and no id. A release with no known namespace is in the context's. */
function convertRelease(name: string, resource: AppliedResource): AppliedResource {
  const namespace = resource.namespace ||
    resource.objects.find((object) => object.namespace)?.namespace;
  return {
    ...resource,
    kind: "helm",
    id: namespace && `${namespace}/${name}`,
    receipt: resource.receipt ?? { release: name, ...(namespace && { namespace }) },
  };
}
