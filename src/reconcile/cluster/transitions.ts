// How the lifecycle changes a cluster's state. Each function gives a new state.
import { type Cluster, type Hook, type HookEntry, HOOKS } from "../../model/cluster.ts";
import { withoutLocation } from "../../model/env_from.ts";
import { isRelease } from "../../model/go_state.ts";
import {
  type AppliedResource,
  type ClusterState,
  type Inventory,
  isManaged,
  PARAMS_HASH_KEY,
  type RecordedCluster,
} from "../../model/state.ts";
import { supersededParams } from "./params.ts";

/** Keeps what it takes to delete the cluster once its definition is gone. */
export function withDefinition(
  state: ClusterState,
  cluster: Cluster,
  mgmtCluster: string | undefined,
): ClusterState {
  const unlessEmpty = <T>(list: T[]): T[] | undefined => list.length > 0 ? list : undefined;
  const recorded: RecordedCluster = {
    ...state.cluster,
    name: cluster.name,
    driver: cluster.driver && { ...cluster.driver },
    region: cluster.region,
    params: cluster.params,
    profiles: cluster.profiles,
    envFrom: unlessEmpty(cluster.envFrom.map(withoutLocation)),
    onDelete: unlessEmpty(cluster.hooks.onDelete),
    afterDelete: unlessEmpty(cluster.hooks.afterDelete),
    dependsOn: unlessEmpty(cluster.dependsOn),
    mgmtCluster,
    runnerImage: cluster.runnerImage,
    primary: cluster.primary || undefined,
  };
  return { ...state, cluster: recorded, appliedParams: supersededParams(state, cluster.params) };
}

/** The reverse: a definition that asks for the deletion of the recorded cluster. */
export function recordedDefinition(name: string, recorded: RecordedCluster | undefined): Cluster {
  const { driver, region = "", params = {}, onDelete = [], afterDelete = [] } = recorded ?? {};
  const none = Object.fromEntries(HOOKS.map((hook) => [hook, []])) as Record<string, HookEntry[]>;
  return {
    name,
    labels: {},
    region,
    driver,
    params,
    envFrom: recorded?.envFrom ?? [],
    hooks: { ...none, onDelete, afterDelete } as Cluster["hooks"],
    resources: [],
    delete: true,
    pause: false,
    dependsOn: recorded?.dependsOn ?? [],
    mgmtCluster: recorded?.mgmtCluster,
    runnerImage: recorded?.runnerImage,
    primary: recorded?.primary ?? false,
    origin: `the state of ${name}`,
    orphan: true,
  };
}

function withOutput(state: ClusterState, key: string, value: string): ClusterState {
  return { ...state, driverOutputs: { ...state.driverOutputs, [key]: value } };
}

export function withParamsHash(state: ClusterState, paramsHash: string): ClusterState {
  const unfinishedCreate = state.unfinishedCreate && { ...state.unfinishedCreate, paramsHash };
  return {
    ...withOutput(state, PARAMS_HASH_KEY, paramsHash),
    unfinishedCreate,
    appliedParams: undefined,
  };
}

export function isPending(state: ClusterState, hook: Hook): boolean {
  return state.owedHooks?.includes(hook) ?? false;
}

export function withPending(state: ClusterState, ...hooks: Hook[]): ClusterState {
  return { ...state, owedHooks: [...new Set([...state.owedHooks ?? [], ...hooks])] };
}

export function withoutPending(state: ClusterState, hook: Hook): ClusterState {
  const owedHooks = state.owedHooks?.filter((pending) => pending !== hook);
  return { ...state, owedHooks: owedHooks?.length ? owedHooks : undefined };
}

export function withCreateStarted(state: ClusterState, paramsHash: string): ClusterState {
  const earlier = state.unfinishedCreate;
  // A try that was cut short keeps its name, so that an executor never runs it twice.
  const attempt = earlier && !earlier.failed
    ? earlier
    : { attempt: crypto.randomUUID().slice(0, 8) };
  // The time is always new, so a create never starts unless a save has just succeeded.
  const unfinishedCreate = { ...attempt, startedAt: new Date().toISOString(), paramsHash };
  return {
    ...withPending(state, "onCreate", "afterCreate"),
    unfinishedCreate,
    identity: undefined,
  };
}

export function withCreateFailed(state: ClusterState): ClusterState {
  const unfinishedCreate = state.unfinishedCreate && { ...state.unfinishedCreate, failed: true };
  return { ...state, unfinishedCreate };
}

export function withCreateAccepted(state: ClusterState): ClusterState {
  if (!state.unfinishedCreate) return state;
  const { paramsHash } = state.unfinishedCreate;
  return { ...withOutput(state, PARAMS_HASH_KEY, paramsHash), unfinishedCreate: undefined };
}

export function withCreateFinished(state: ClusterState): ClusterState {
  return forNewCluster({ ...withCreateAccepted(state), appliedParams: undefined });
}

/** A new cluster has none of the old one's objects. What lives outside it is still there. */
export function forNewCluster(state: ClusterState): ClusterState {
  return { ...state, identity: undefined, appliedResources: trackedOutside(state) };
}

/** What managed kinds made outside the cluster, such as DNS records. */
export function trackedOutside(state: ClusterState): ClusterState["appliedResources"] {
  const isOutside = (inventory: Inventory): boolean =>
    isManaged(inventory) && inventory.objects.length === 0 && !isRelease(inventory);
  const outside = Object.entries(state.appliedResources).flatMap(([name, resource]) => {
    const replaced = resource.replaced?.filter(isOutside) ?? [];
    if (!isOutside(resource) && replaced.length === 0) return [];
    const own: AppliedResource = isOutside(resource) ? resource : { sourceSHA256: "", objects: [] };
    return [[name, { ...own, replaced: replaced.length > 0 ? replaced : undefined }]];
  });
  return Object.fromEntries(outside);
}
