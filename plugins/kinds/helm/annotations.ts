// The annotations by which Helm marks an object as a release's.
import type { KubeObject } from "../../../src/plugin/mod.ts";
import type { Receipt } from "./spec.ts";

export const RELEASE_NAME = "meta.helm.sh/release-name";
export const RELEASE_NAMESPACE = "meta.helm.sh/release-namespace";

export function owns({ release, namespace }: Receipt, live: KubeObject): boolean | undefined {
  const { [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: home } = live.metadata.annotations ?? {};
  return name === undefined ? undefined : name === release && home === (namespace ?? home);
}
