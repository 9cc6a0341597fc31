import { isDeleting } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import { emptyState } from "../../model/state.ts";
import type { ClusterContext, ClusterResult } from "./context.ts";
import { converge, convergeOnly } from "./converge.ts";
import { continueAfterCreate, createCluster, resumeCreate } from "./create.ts";
import { decide, paramsDrift } from "./decide.ts";
import { deleteCluster, forgetCluster, unregisterCluster } from "./delete.ts";
import { revisitGone } from "./gone.ts";
import { askStatus, waitFor } from "./status.ts";
import { withDefinition } from "./transitions.ts";

/** One cycle of one cluster: ask its status, then do what that calls for. */
export async function reconcileCluster(context: ClusterContext): Promise<ClusterResult> {
  const { cluster, snapshot, state, access, limits, options } = context;
  const deleting = isDeleting(cluster, snapshot.takenAt);
  if (state.current.gone) {
    if (deleting && !snapshot.readOnly) return await forgetCluster(context, { deleted: false });
    const result = await revisitGone(context, deleting);
    if (result) return result;
    // The name has been given to a new cluster.
    await state.update(emptyState, { defer: true });
  }
  if (await resumeCreate(context) && !deleting) return await continueAfterCreate(context);

  const status = await askStatus(context);
  const { provisions: provisioned } = await access.driver(cluster);
  const decision = decide({ cluster, state: state.current, status, deleting, provisioned });
  if (decision.action === "refuse") throw new HyveError(decision.problem.message, decision.problem);

  const mgmt = await access.mgmtName(cluster);
  await state.update(
    (current) => ({ ...withDefinition(current, cluster, mgmt), lastStatus: status }),
    { defer: true },
  );
  switch (decision.action) {
    case "create":
      if (options.only) return { state: "skipped", reason: "--only creates no cluster" };
      return await limits.provision(cluster.name, () => createCluster(context));
    case "converge":
      if (options.only) return await convergeOnly(context);
      if (paramsDrift(cluster, state.current) !== "changed") return await converge(context);
      return await limits.provision(cluster.name, () => converge(context));
    case "delete":
      return await limits.provision(cluster.name, () => deleteCluster(context, status));
    case "unregister":
      return await unregisterCluster(context);
    case "forget":
      return await forgetCluster(context, { deleted: decision.deleted });
    case "wait":
      return await waitFor(context, status);
  }
}
