// `forget: true`: an entry leaves the state and the definition, and the cluster is not touched.
import { nearest } from "../../input/nearest.ts";
import type { Cluster } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import { identity } from "../../model/objects.ts";
import { type ClusterState, inventoriesOf, isManaged } from "../../model/state.ts";
import type { ClusterContext } from "../cluster/context.ts";
import type { Declared } from "../resources/declared.ts";
import { recordOf, withRecord } from "../resources/inventory.ts";
import { withoutTracking } from "./stale.ts";

export async function forgetEntry(
  { cluster, snapshot, state, effects, reporter }: ClusterContext,
  name: string,
  declared: Declared,
): Promise<void> {
  if (!recordOf(state.current, name)) refuseMisspelt(name, cluster, state.current);
  if (snapshot.readOnly && !recordOf(state.current, name)) {
    const message = "It is not tracked. The entry can be taken out of the definition";
    return reporter.emit({ type: "notice", resource: name, message });
  }
  // The state goes first. An entry that left before it would be an orphan, and could be pruned.
  await state.update((current) => withForgotten(current, name, declared));
  await effects.dropEntry(name);
  reporter.emit({ type: "resource.forgotten", resource: name, dryRun: effects.dryRun });
}

/** The entry that was meant would be an orphan, and what the user wants kept could be pruned. */
function refuseMisspelt(name: string, { resources }: Cluster, state: ClusterState): void {
  const listed = new Set(resources.map((entry) => entry.name));
  const meant = nearest(name, Object.keys(state.appliedResources).filter((it) => !listed.has(it)));
  if (meant === undefined) return;
  throw new HyveError(`Cannot forget resource "${name}": nothing is tracked under that name`, {
    location: resources.find((entry) => entry.name === name)?.location,
    hint: `Did you mean "${meant}"? If not, take the entry out of the definition.`,
  });
}

/** Another entry that only tracks one of the objects lets go too, or it would prune the object. */
function withForgotten(state: ClusterState, name: string, declared: Declared): ClusterState {
  const own = inventoriesOf(recordOf(state, name)).flatMap(({ objects }) => objects);
  const forgotten = new Set(own.filter((ref) => !declared.declarer(ref)).map(identity));
  const rest = withRecord(state, name, undefined);
  return Object.entries(rest.appliedResources).reduce((next, [other, record]) => {
    const shared = inventoriesOf(record).flatMap((it) => isManaged(it) ? [] : it.objects)
      .filter((ref) => forgotten.has(identity(ref)));
    return withoutTracking(next, other, new Set(shared));
  }, rest);
}
