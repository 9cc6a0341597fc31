// How Helm marks an object as a release's.
import type { KubeObject } from "../../../src/plugin/mod.ts";
import type { Receipt, Target } from "./spec.ts";

export const MANAGER = "helm";
export const MANAGED_BY = "app.kubernetes.io/managed-by";
export const RELEASE_NAME = "meta.helm.sh/release-name";
export const RELEASE_NAMESPACE = "meta.helm.sh/release-namespace";

/** Helm adds this to each object that it writes. The stored manifest does not have it. */
export function markOf(release: Target): Record<"labels" | "annotations", Record<string, string>> {
  return {
    labels: { [MANAGED_BY]: "Helm" },
    annotations: { [RELEASE_NAME]: release.name, [RELEASE_NAMESPACE]: release.namespace },
  };
}

export function owns({ release, namespace }: Receipt, live: KubeObject): boolean | undefined {
  const { [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: home } = live.metadata.annotations ?? {};
  return name === undefined ? undefined : name === release && home === (namespace ?? home);
}
