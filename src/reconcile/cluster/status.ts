import { HyveError } from "../../model/errors.ts";
import type { Status } from "../../plugin/mod.ts";
import type { Provisioning } from "../effects.ts";
import type { ClusterContext, ClusterResult } from "./context.ts";

export async function askStatus({ cluster, access, reporter }: ClusterContext): Promise<Status> {
  const status = await access.status(cluster);
  reporter.emit({ type: "cluster.status", status });
  return status;
}

/** The status after a create or a delete, which a dry run only assumes. */
export async function statusAfterOperation(context: ClusterContext): Promise<Status> {
  const { cluster, state, access, effects } = context;
  const status = await (effects.dryRun ? access.status(cluster) : askStatus(context));
  await state.update((current) => ({ ...current, lastStatus: status }));
  return status;
}

export async function waitFor({ state }: ClusterContext, status: Status): Promise<ClusterResult> {
  await state.flush();
  return { state: "waiting", reason: `status is ${status}` };
}

export async function requireOperation(
  { cluster, access }: ClusterContext,
  operation: Provisioning,
): Promise<void> {
  if ((await access.driver(cluster)).has(operation)) return;
  throw new HyveError(`The module has no ${operation} operation`, {
    hint: `Add ${operation}.sh or ${operation}.yaml to it, or set its metadata.type to authOnly.`,
  });
}
