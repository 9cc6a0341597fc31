import type { Cluster } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import { hint, joinHints, override } from "../../model/hints.ts";
import { type ClusterIdentity, type ClusterState, isSameCluster } from "../../model/state.ts";

/** Throws if auth leads to another cluster than the one that the state describes. */
export function refuseOtherCluster(
  { name }: Cluster,
  reached: ClusterIdentity,
  { identity: recorded }: ClusterState,
): void {
  if (!recorded || isSameCluster(recorded, reached)) return;
  const evidence = recorded.uid && reached.uid
    ? `the UID of its kube-system is ${reached.uid}, not ${recorded.uid}`
    : "its server's address or CA is different";
  throw new HyveError(
    `Auth leads to another cluster than the one in the state of "${name}": ${evidence}`,
    {
      code: "wrong-cluster",
      hint: joinHints([
        "Nothing was written. Check the kubeconfig context or the module's auth.",
        hint`If the cluster was rebuilt on purpose, ${override("acceptNewCluster", name)}.`,
      ]),
    },
  );
}

/** Records the identity at first contact, and adds the UID once Hyve may read it. */
export function withIdentity(state: ClusterState, reached: ClusterIdentity): ClusterState {
  const isNews = !state.identity || (!state.identity.uid && reached.uid);
  return isNews ? { ...state, identity: reached } : state;
}
