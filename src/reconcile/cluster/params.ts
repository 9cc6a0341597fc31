// The params that a cluster was last created or scaled with. Nothing here reads or writes.
import type { Cluster } from "../../model/cluster.ts";
import { paramsHash, sameHash } from "../../model/hash.ts";
import { type ClusterState, PARAMS_HASH_KEY } from "../../model/state.ts";
import type { FieldChange } from "../../plugin/mod.ts";

type Params = Cluster["params"];

export function appliedHash(state: ClusterState): string | undefined {
  return state.unfinishedCreate?.paramsHash ?? state.driverOutputs[PARAMS_HASH_KEY];
}

/** The applied params, if `wanted` differs from them. An older state may have only their hash. */
export function supersededParams(state: ClusterState, wanted: Params): Params | undefined {
  const hash = appliedHash(state);
  const isApplied = (params: Params | undefined): boolean =>
    hash !== undefined && params !== undefined && sameHash(hash, paramsHash(params));
  if (isApplied(wanted)) return undefined;
  return [state.appliedParams, state.cluster?.params].find(isApplied);
}

/** What a scale would change, if that is known. */
export function paramChanges(state: ClusterState, { params }: Cluster): FieldChange[] | undefined {
  const applied = supersededParams(state, params);
  if (!applied) return undefined;
  const [before, after] = [new Map(Object.entries(applied)), new Map(Object.entries(params))];
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((key) => ({ path: `params.${key}`, before: before.get(key), after: after.get(key) }))
    .filter((field) => field.before !== field.after);
}
