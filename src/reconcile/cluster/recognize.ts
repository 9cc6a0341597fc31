// Keeps the identity in the state up to date. It is ClusterAccess that withholds a wrong cluster.
import { Interrupted } from "../../model/errors.ts";
import { type ClusterIdentity, isSameCluster } from "../../model/state.ts";
import type { ClusterContext } from "./context.ts";
import { refuseOtherCluster, withIdentity } from "./identity.ts";
import { forNewCluster } from "./transitions.ts";

/**
 * Rejects if auth leads to another cluster than the state's, and records the identity at first
 * contact. A cluster that does not answer passes: a scale or a delete may be what it needs.
 */
export async function checkIdentity(context: ClusterContext): Promise<void> {
  const { cluster, state } = context;
  const reached = await identityIfReachable(context);
  if (!reached) return;
  refuseOtherCluster(cluster, reached, state.current);
  await state.update((current) => withIdentity(current, reached), { defer: true });
}

/** With the user's consent, forgets what the old cluster held, and takes the new one's identity. */
export async function acceptNewCluster(context: ClusterContext): Promise<void> {
  const { state, effects, options, reporter } = context;
  const recorded = state.current.identity;
  const reached = options.acceptNewCluster && recorded && await identityIfReachable(context);
  if (!reached || isSameCluster(recorded, reached)) return;
  await effects.archiveState();
  await state.update((current) => withIdentity(forNewCluster(current), reached));
  const message = "Accepting a new cluster. What Hyve made in the old one is no longer tracked";
  reporter.emit({ type: "notice", message });
}

async function identityIfReachable(
  { cluster, access }: ClusterContext,
): Promise<ClusterIdentity | undefined> {
  try {
    return await access.auth(cluster) && await access.identity(cluster);
  } catch (error) {
    if (error instanceof Interrupted) throw error;
    return undefined;
  }
}
