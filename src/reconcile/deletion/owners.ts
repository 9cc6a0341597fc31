// Kubernetes deletes an object when its owner is deleted. This finds out who owns what.
import type { KubeReader } from "../../kube/contract.ts";
import { isContainer, isRecord } from "../../model/objects.ts";
import type { KubeObject, ObjectRef } from "../../plugin/mod.ts";

/** Live objects that own others, by UID. */
export type Owners = ReadonlyMap<string, KubeObject>;

export function ownerReferences({ metadata }: KubeObject): (ObjectRef & { uid: string })[] {
  const references = Array.isArray(metadata.ownerReferences) ? metadata.ownerReferences : [];
  return references.filter(isRecord).map(({ apiVersion, kind, name, uid }) => ({
    apiVersion: String(apiVersion),
    kind: String(kind),
    namespace: metadata.namespace,
    name: String(name),
    uid: String(uid),
  }));
}

/** The object's owners that exist, their owners, and so on. */
export function ancestorsOf(object: KubeObject, owners: Owners): KubeObject[] {
  const found = new Set([object]);
  for (const next of found) {
    for (const { uid } of ownerReferences(next)) found.add(owners.get(uid) ?? object);
  }
  return [...found].slice(1);
}

/** Reads every ancestor of these objects. */
export async function findOwners(
  objects: readonly KubeObject[],
  reader: KubeReader,
): Promise<Owners> {
  const owners = new Map<string, KubeObject>();
  const asked = new Set<string>();
  const climb = async (object: KubeObject): Promise<void> => {
    await Promise.all(
      ownerReferences(object).map(async (ref) => {
        if (asked.has(ref.uid)) return;
        asked.add(ref.uid);
        const live = await reader.find(ref);
        if (live?.metadata.uid !== ref.uid) return;
        owners.set(ref.uid, live);
        await climb(live);
      }),
    );
  };
  await Promise.all(objects.map(climb));
  return owners;
}

/** The declared objects and the volume claims that one of `deleted` could own. */
export async function findDependents(
  deleted: readonly KubeObject[],
  declared: readonly ObjectRef[],
  reader: KubeReader,
): Promise<KubeObject[]> {
  // An owner is in the same namespace, or has none.
  const homes = new Set(
    deleted.filter((it) => !isContainer(it)).map(({ metadata }) => metadata.namespace),
  );
  const isAnywhere = homes.has(undefined);
  const nearby = declared.filter(({ namespace }) => isAnywhere || homes.has(namespace));
  const [objects, claims] = await Promise.all([
    Promise.all(nearby.map((ref) => reader.find(ref))),
    Promise.all((isAnywhere ? [undefined] : [...homes]).map((home) => reader.claims(home))),
  ]);
  return [...objects, ...claims.flat()].filter((object) => object !== undefined);
}
