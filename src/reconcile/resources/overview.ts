import type { Cluster } from "../../model/cluster.ts";
import { type ClusterState, inventoriesOf } from "../../model/state.ts";
import type { ObjectRef } from "../../plugin/mod.ts";
import { isLeftOut, recordOf } from "./inventory.ts";

export interface ResourceOverview {
  name: string;
  kind?: string;
  status: "applied" | "not applied" | "unfinished" | "orphaned" | "marked for deletion";
  appliedAt?: string;
  objects: (ObjectRef & { uid?: string })[];
}

/** A cluster's resources as its definition and its state tell them, without asking the cluster. */
export function overview({ resources }: Cluster, state: ClusterState): ResourceOverview[] {
  const names = new Set([
    ...resources.filter((entry) => !isLeftOut(entry, state)).map(({ name }) => name),
    ...Object.keys(state.appliedResources),
  ]);
  return [...names].map((name) => {
    const [entry, record] = [resources.find((entry) => entry.name === name), recordOf(state, name)];
    const progress = !record ? "not applied" : record.unfinished ? "unfinished" : "applied";
    const tracked = inventoriesOf(record).flatMap(({ objects }) => objects);
    return {
      name,
      kind: record?.kind ?? entry?.kind,
      status: !entry
        ? "orphaned"
        : entry.delete && !entry.forget
        ? "marked for deletion"
        : progress,
      appliedAt: record?.appliedAt,
      objects: tracked.map(({ apiVersion, kind, namespace, name, uid }) => ({
        apiVersion,
        kind,
        namespace,
        name,
        uid,
      })),
    };
  });
}
