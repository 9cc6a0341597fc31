// Looks at the live cluster for all that `decideDeletion` needs to know. It has no way to write.
import type { ResourceEntry } from "../../model/cluster.ts";
import { Interrupted } from "../../model/errors.ts";
import { identity, isContainer, refOf } from "../../model/objects.ts";
import type { Inventory, TrackedObject } from "../../model/state.ts";
import { callKind, createReader } from "../../plugin/context.ts";
import type { Json, KubeObject, ManagedKind, ObjectRef, RemovalPlan } from "../../plugin/mod.ts";
import { checkResult } from "../../plugin/results.ts";
import { kubeReads, type ResourceContext } from "../resources/context.ts";
import type { Declared } from "../resources/declared.ts";
import { isAddressOf } from "../resources/inventory.ts";
import {
  type Candidate,
  decideDeletion,
  type DeletionDecision,
  type DeletionFacts,
  type DeletionRequest,
  needsOwner,
  reasonToStay,
} from "./decide.ts";
import { findDependents, findOwners } from "./owners.ts";

export interface Decided {
  decisions: DeletionDecision[][];
  /** Why a Namespace or CRD could not be inspected, by its identity. */
  failures: ReadonlyMap<string, unknown>;
}

/** Decides, looks at what Kubernetes would delete along with those objects, and decides again. */
export async function inspectAndDecide(
  requests: readonly DeletionRequest[],
  { declared, deleted }: { declared: Declared; deleted: DeletionFacts["deleted"] },
  { reader }: ResourceContext,
): Promise<Decided> {
  const existing = requests.flatMap(({ candidates }) => candidates.flatMap((it) => it.live ?? []));
  const failures = new Map<string, unknown>();
  // Supposing that none holds or owns anything shows which of them could be deleted at all.
  const atBest = decideDeletion(requests, {
    declared,
    deleted,
    contents: new Map(existing.map((live) => [identity(refOf(live)), []])),
    dependents: [],
    owners: new Map(),
  });
  const atStake = atBest.flat().flatMap((it) => it.action === "delete" ? it.candidate.live! : []);
  if (atStake.length === 0) return { decisions: atBest, failures };

  const kube = await reader();
  const dependents = [...existing, ...await findDependents(atStake, declared.existing(), kube)];
  const mayStay = dependents.filter((it) => reasonToStay(it, declared, true));
  const owners = new Map(await findOwners(mayStay, kube));
  const contents = new Map<string, KubeObject[]>();
  for (const live of atStake.filter(isContainer)) {
    const key = identity(refOf(live));
    try {
      const inside = await kube.contents(live);
      const theirs = await findOwners(inside.filter((it) => needsOwner(live, it)), kube);
      for (const [uid, owner] of theirs) owners.set(uid, owner);
      contents.set(key, inside);
    } catch (error) {
      if (error instanceof Interrupted) throw error;
      failures.set(key, error);
    }
  }
  const facts = { declared, deleted, contents, dependents, owners };
  return { decisions: decideDeletion(requests, facts), failures };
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
