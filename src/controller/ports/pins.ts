// In place of hyve.lock: a remote source's first digest is kept in the status of what uses it.
import { HyveError } from "../../model/errors.ts";
import type { Fetched, Pin } from "../../source/locking.ts";
import { IntegrityError } from "../../source/remote.ts";
import type { LiveObject } from "../objects/live_object.ts";
import { isAnnotated, withoutAnnotations } from "../objects/metadata.ts";
import { keyOf } from "../objects/names.ts";
import type { CustomObject } from "../objects/schemas.ts";

const UPDATE = "hyve.io/update-sources";

/** Records the digest before anything of the source runs. A neighbour's counts as the first. */
export async function fetchPinned<T extends Fetched>(
  holder: LiveObject,
  key: string,
  fetch: (pin?: Pin) => Promise<T>,
  neighbours: Iterable<CustomObject> = [],
): Promise<T> {
  const pinOf = ({ status }: CustomObject): Pin | undefined => status?.locked?.[key];
  const pin = pinOf(holder.object) ?? [...neighbours].map(pinOf).find(Boolean);
  const fetched = await fetch(pin).catch((error: unknown) => {
    if (!(error instanceof IntegrityError)) throw error;
    throw new HyveError(error.message, {
      hint: `Nothing of it was run. If you trust the change, set the annotation ${UPDATE}=true ` +
        `on ${holder.object.kind} ${keyOf(holder.object)}.`,
    });
  });
  const { resolved, commit, sha256 } = fetched;
  await holder.editStatus((status) => ({
    ...status,
    locked: { [key]: { resolved, commit, sha256 }, ...status.locked },
  }));
  // Another cycle may have recorded its own first.
  return pinOf(holder.object)?.sha256 === sha256 ? fetched : await fetchPinned(holder, key, fetch);
}

export function wantsUpdate(object: CustomObject): boolean {
  return isAnnotated(object, UPDATE);
}

/** The annotation goes at once, so that it never stands for trust in a later change. */
export async function dropPinsIfAsked(holder: LiveObject): Promise<boolean> {
  if (!wantsUpdate(holder.object)) return false;
  await holder.editStatus((status) => ({ ...status, locked: undefined }));
  await holder.edit((object) => withoutAnnotations(object, UPDATE));
  return true;
}
