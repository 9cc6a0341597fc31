import { HyveError, Interrupted } from "../../model/errors.ts";
import { paramsHash } from "../../model/hash.ts";
import type { ClusterContext, ClusterResult } from "./context.ts";
import { converge } from "./converge.ts";
import { prepareHooks, runHook, runPendingHook } from "./hooks.ts";
import { requireOperation, statusAfterOperation, waitFor } from "./status.ts";
import { withCreateFailed, withCreateFinished, withCreateStarted } from "./transitions.ts";

export async function createCluster(context: ClusterContext): Promise<ClusterResult> {
  const { cluster, state, effects } = context;
  await requireOperation(context, "create");
  await prepareHooks(context, ["beforeCreate", "onCreate", "afterCreate"]);
  const { driverOutputs, appliedResources } = state.current;
  const hasHistory = Object.keys({ ...driverOutputs, ...appliedResources }).length > 0;
  // Expired credentials also give NOT_FOUND, and then the old outputs are still wanted.
  if (hasHistory) await effects.archiveState();
  await state.flush();
  await runPendingHook(context, "afterDelete");
  await runHook(context, "beforeCreate");
  await state.update((current) => withCreateStarted(current, paramsHash(cluster.params)));
  await recordCreate(context, () => effects.operate("create").then(() => true));
  return await continueAfterCreate(context);
}

/** Follows a create that outlived an earlier process, and says whether there was one. */
export async function resumeCreate(context: ClusterContext): Promise<boolean> {
  const { cluster, state, access, effects } = context;
  const { unfinishedCreate } = state.current;
  if (!unfinishedCreate || unfinishedCreate.failed) return false;
  // A management cluster that cannot be reached is no failure of a create that is still running.
  await access.operationCall(cluster);
  return await recordCreate(context, effects.resumeCreate);
}

export async function continueAfterCreate(context: ClusterContext): Promise<ClusterResult> {
  const status = await statusAfterOperation(context);
  if (status === "ACTIVE") return await converge(context);
  if (status !== "FAILED") return await waitFor(context, status);
  throw new HyveError("Create succeeded, but status is FAILED", {
    hint: "Look at the cluster with its provider's tools. The next run tries create again.",
  });
}

/** Records how a create ended. `create` says whether there was one. */
async function recordCreate(
  { state }: ClusterContext,
  create: () => Promise<boolean>,
): Promise<boolean> {
  const created = await create().catch(async (error: unknown) => {
    if (!(error instanceof Interrupted)) await state.update(withCreateFailed);
    throw error;
  });
  if (created) await state.update(withCreateFinished);
  return created;
}
