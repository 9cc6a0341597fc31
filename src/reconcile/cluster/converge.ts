import { paramsHash } from "../../model/hash.ts";
import { hint, override } from "../../model/hints.ts";

import { reconcileResources } from "../resources/mod.ts";
import type { ClusterContext, ClusterResult } from "./context.ts";
import { paramsDrift } from "./decide.ts";
import { type KubeconfigSource, prepareHooks, runHook, runPendingHook } from "./hooks.ts";
import { acceptNewCluster, checkIdentity } from "./recognize.ts";
import { isPending, withCreateAccepted, withoutPending, withParamsHash } from "./transitions.ts";

/** Makes an ACTIVE cluster equal to its definition. */
export async function converge(context: ClusterContext): Promise<ClusterResult> {
  const { cluster, state, access, options } = context;
  const drift = paramsDrift(cluster, state.current);
  await prepareHooks(context, [
    ...(["onCreate", "afterCreate"] as const).filter((hook) => isPending(state.current, hook)),
    ...drift === "changed" ? ["preReconcile" as const] : [],
  ]);
  await state.update((current) => {
    // A delete that did not take effect was called off.
    let next = withoutPending(current, "afterDelete");
    if (options.acceptCreate) next = withCreateAccepted(next);
    return drift === "unknown" ? withParamsHash(next, paramsHash(cluster.params)) : next;
  });
  warnOfUnfinishedCreate(context);

  await access.auth(cluster);
  await acceptNewCluster(context);
  const kubeconfig: KubeconfigSource = () => access.kubeconfig(cluster);
  await runPendingHook(context, "onCreate", kubeconfig);
  if (drift === "changed" && await context.rollout.admit("params")) {
    await scale(context, kubeconfig);
  }
  await reconcileResources(context);
  await runPendingHook(context, "afterCreate", kubeconfig);
  // A cluster with no resources is known by its identity too, if a later script may write to it.
  const hasLaterHooks = cluster.hooks.onDelete.length + cluster.hooks.preReconcile.length > 0;
  const isWrittenTo = hasLaterHooks || access.isMgmt(cluster);
  if (isWrittenTo && !state.current.identity) await checkIdentity(context);
  await state.flush();
  return { state: "settled" };
}

/** With `--only`: the named entries, and no hook or scale. */
export async function convergeOnly(context: ClusterContext): Promise<ClusterResult> {
  const { cluster, state, access, reporter } = context;
  if (isPending(state.current, "onCreate") && cluster.hooks.onCreate.length > 0) {
    return { state: "skipped", reason: "its onCreate hook is pending, and --only runs no hook" };
  }
  if (paramsDrift(cluster, state.current) === "changed") {
    reporter.emit({ type: "warning", message: "Params changed, but --only scales no cluster" });
  }
  warnOfUnfinishedCreate(context);
  await access.auth(cluster);
  await acceptNewCluster(context);
  await reconcileResources(context);
  return { state: "settled" };
}

async function scale(context: ClusterContext, kubeconfig: KubeconfigSource): Promise<void> {
  const { cluster, state, access, effects, reporter } = context;
  if (state.current.identity) await checkIdentity(context);
  await runHook(context, "preReconcile", kubeconfig);
  const driver = await access.driver(cluster);
  if (driver.has("scale")) await effects.operate("scale");
  // The params of a cluster that Hyve only reaches say how to reach it, and auth has used them.
  else if (driver.provisions) {
    return reporter.emit({
      type: "warning",
      message: "Params changed, but the module has no scale operation, so they are not applied",
      hint: "Add a scale operation to the module, or undo the change.",
    });
  }
  await state.update((current) => withParamsHash(current, paramsHash(cluster.params)));
}

function warnOfUnfinishedCreate({ cluster, state, reporter }: ClusterContext): void {
  const { unfinishedCreate } = state.current;
  if (!unfinishedCreate) return;
  reporter.emit({
    type: "warning",
    message: `The cluster is ACTIVE, but the create of ${unfinishedCreate.startedAt} ` +
      "did not finish, so parts of it or its outputs may be missing",
    hint: hint`Check it, then ${override("acceptCreate", cluster.name)}.`,
  });
}
