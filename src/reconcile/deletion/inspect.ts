// Looks at the live cluster for all that `decideDeletion` needs to know. It has no way to write.
import type { ResourceEntry } from "../../model/cluster.ts";
import { Interrupted } from "../../model/errors.ts";
import { identity, isContainer, refOf } from "../../model/objects.ts";
import type { Inventory, TrackedObject } from "../../model/state.ts";
import { callKind, createReader } from "../../plugin/context.ts";
import type { Json, KubeObject, ManagedKind, ObjectRef, RemovalPlan } from "../../plugin/mod.ts";
import { checkResult } from "../../plugin/results.ts";
import { kubeReads, type ResourceContext } from "../resources/context.ts";
import { isAddressOf } from "../resources/inventory.ts";
import {
  type Candidate,
  decideDeletion,
  type DeletionDecision,
  type DeletionFacts,
  type DeletionRequest,
} from "./decide.ts";

export interface Decided {
  decisions: DeletionDecision[][];
  /** Why a Namespace or CRD could not be inspected, by its identity. */
  failures: ReadonlyMap<string, unknown>;
}

/** Decides, looks inside each Namespace and CRD that nothing else keeps, and decides again. */
export async function inspectAndDecide(
  requests: readonly DeletionRequest[],
  facts: Omit<DeletionFacts, "contents">,
  { reader }: ResourceContext,
): Promise<Decided> {
  const contents = new Map<string, KubeObject[]>();
  const failures = new Map<string, unknown>();
  // Supposing that all are empty shows which of them could be deleted at all.
  const empty = requests.flatMap(({ candidates }) =>
    candidates.flatMap(({ live }): [string, KubeObject[]][] =>
      live ? [[identity(refOf(live)), []]] : []
    )
  );
  const atBest = decideDeletion(requests, { ...facts, contents: new Map(empty) });
  for (const { action, candidate: { live } } of atBest.flat()) {
    if (action !== "delete" || !live || !isContainer(live)) continue;
    const key = identity(refOf(live));
    try {
      contents.set(key, await (await reader()).contents(live));
    } catch (error) {
      if (error instanceof Interrupted) throw error;
      failures.set(key, error);
    }
  }
  return { decisions: decideDeletion(requests, { ...facts, contents }), failures };
}

/** The tracked objects as they are now. `namespace` is for one that was recorded without any. */
export function findCandidates(
  objects: readonly TrackedObject[],
  namespace: string,
  { reader }: ResourceContext,
): Promise<Candidate[]> {
  return Promise.all(objects.map(async (tracked) => {
    const ref = { ...tracked, namespace: tracked.namespace || namespace };
    return { tracked, live: await (await reader()).find(ref) };
  }));
}

/** The objects that a managed kind would delete, with its word on which of them are its own. */
export async function findManagedCandidates(
  refs: readonly ObjectRef[],
  { receipt = null, objects }: Pick<Inventory, "receipt" | "objects">,
  kind: ManagedKind<unknown, Json>,
  context: ResourceContext,
): Promise<Candidate[]> {
  const byName = Map.groupBy(objects, ({ name }) => name);
  const found = await findCandidates(
    refs.map((ref) => ({ ...ref })),
    context.host.defaultNamespace,
    context,
  );
  return found.map(({ tracked: ref, live }) => {
    const address = live ? refOf(live) : ref;
    const tracked = byName.get(ref.name)?.find((object) => isAddressOf(object, address)) ??
      { ...address, pending: true, found: true };
    // A kind that cannot tell is trusted to delete only what it made.
    return { tracked, live, owned: live && (kind.owns ? kind.owns(receipt, live) : true) };
  });
}

/** What the kind's `remove` would do now. `undefined` means that the thing does not exist. */
export async function planRemoval(
  entry: ResourceEntry,
  { receipt = null, objects }: Pick<Inventory, "receipt" | "objects">,
  context: ResourceContext,
): Promise<RemovalPlan | undefined> {
  const kind = context.host.registry.kinds.get(entry.kind)!;
  if (kind.type !== "managed" || !kind.definition.planRemoval) return { objects, ours: true };
  const plan = await callKind("planRemoval", entry, context.host, (call) => {
    const reader = createReader(call, kubeReads(entry, context));
    return kind.definition.planRemoval!(structuredClone(receipt), reader);
  });
  checkResult("planRemoval", plan, kind);
  return plan;
}
