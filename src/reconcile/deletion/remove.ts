import type { ResourceEntry } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import { isContainer, isCustom, isVolume } from "../../model/objects.ts";
import type { Inventory } from "../../model/state.ts";
import { callKind } from "../../plugin/context.ts";
import type { ObjectRef } from "../../plugin/mod.ts";
import { type ResourceContext, timeoutOf } from "../resources/context.ts";
import { type GetWriter, writerFor } from "../resources/writer.ts";
import type { LiveRef } from "./decide.ts";
import { planRemoval } from "./inspect.ts";
import { managedKind } from "./plan_prune.ts";

/** What `decideDeletion` has allowed to be deleted of one resource. */
export interface Removal {
  entry: ResourceEntry;
  /** Each is removed by its kind, from its receipt alone, and `objects` with it. */
  managed: { inventory: Inventory; objects: LiveRef[] }[];
  /** In the order of deletion. */
  objects: LiveRef[];
}

/** Gives the objects that a managed kind left in place. */
export async function remove(
  { entry, managed, objects }: Removal,
  context: ResourceContext,
  writer: GetWriter,
): Promise<ObjectRef[]> {
  const { host } = context;
  const deleteAll = async (refs: readonly LiveRef[]): Promise<void> => {
    for (const ref of refs) {
      host.signal.throwIfAborted();
      await (await writer()).delete(ref, timeoutOf(entry, host));
    }
  };
  const left: ObjectRef[] = [];
  for (const { inventory, objects } of managed) {
    const { kind: key = "", id = entry.name, receipt = null } = inventory;
    const [kind, subject] = [managedKind(key, host.registry), { ...entry, kind: key }];
    await callKind(
      "remove",
      subject,
      host,
      (call) => kind.remove(structuredClone(receipt), writerFor(call, context, writer)),
    );
    if (!kind.planRemoval) {
      // It never said what it would delete, so it may have left an object on purpose.
      left.push(...await stillThere(objects, context));
      continue;
    }
    if (await planRemoval(subject, inventory, context)) {
      throw new HyveError(`${key} "${id}" still exists after its removal, so it stays tracked`);
    }
    // This finds most of them gone. It deletes one that the kind passed over after an error.
    await deleteAll(inDeletionOrder(objects));
  }
  await deleteAll(objects);
  return left;
}

/** The reverse of the order in which they were applied, as far as their ranks allow. */
export function inDeletionOrder(objects: readonly LiveRef[]): LiveRef[] {
  return objects.toReversed().sort((a, b) => deletionRank(a) - deletionRank(b));
}

/**
 * Lower ranks are deleted first. A custom resource's finalizer needs its operator, a volume waits
 * for the pods that use it, and a Namespace or CRD deletes what is left.
 */
export function deletionRank(ref: ObjectRef): number {
  if (isContainer(ref)) return 4;
  if (isVolume(ref)) return ref.kind === "PersistentVolume" ? 3 : 2;
  return isCustom(ref) ? 0 : 1;
}

async function stillThere(refs: LiveRef[], { reader }: ResourceContext): Promise<LiveRef[]> {
  const live = await Promise.all(refs.map(async (ref) => await (await reader()).find(ref)));
  return refs.filter(({ uid }, at) =>
    live[at]?.metadata.uid === uid && !live[at].metadata.deletionTimestamp
  );
}
