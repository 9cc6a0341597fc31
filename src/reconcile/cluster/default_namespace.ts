// `kubectl config set-context --namespace` is a habit of daily work, and no request to move objects.
import { HyveError } from "../../model/errors.ts";
import { describeObject, identity, refOf } from "../../model/objects.ts";
import { type ClusterState, inventoriesOf } from "../../model/state.ts";
import type { EntryPlan } from "../resources/entry_plan.ts";
import { namedNamespace } from "../resources/plan.ts";

/**
 * Records the namespace of the auth context, if an entry relies on it. Throws if it has changed, and
 * that alone would put an object of the old one into the new one.
 */
export function withDefaultNamespace(
  state: ClusterState,
  plans: readonly EntryPlan[],
  namespace: string,
): ClusterState {
  const former = state.defaultNamespace;
  if (former === namespace) return state;
  const known = plans.filter((plan) => plan.known);
  const placed = known.filter(({ entry }) => !namedNamespace(entry)).flatMap(({ entry, objects }) =>
    objects.map(refOf).filter((ref) => ref.namespace === namespace).map((ref) => ({ entry, ref }))
  );
  const left = new Set(
    Object.values(state.appliedResources).flatMap(inventoriesOf)
      .flatMap(({ objects }) => objects.map(identity)),
  ).difference(new Set(known.flatMap(({ objects }) => objects.map(refOf).map(identity))));
  const moved = former &&
    placed.find(({ ref }) => left.has(identity({ ...ref, namespace: former })));
  if (moved) {
    const object = describeObject({ ...moved.ref, namespace: former });
    throw new HyveError(
      `The namespace of the auth context has changed from "${former}" to "${namespace}", ` +
        `which would move ${object} of resource "${moved.entry.name}"`,
      {
        hint: "Nothing was applied. Change the context back, or name the namespace in the " +
          `entry: "${former}" to leave its objects where they are, or "${namespace}" to move them.`,
      },
    );
  }
  // An entry that cannot be planned may rely on the former one.
  const isSettled = former === undefined || known.length === plans.length;
  return isSettled && placed.length > 0 ? { ...state, defaultNamespace: namespace } : state;
}
