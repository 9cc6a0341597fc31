// In place of hyve.lock: a remote source's first digest is kept in the status of what uses it.
import type { Pin, PinStore, Target } from "../../source/targets.ts";
import type { LiveObject } from "../objects/live_object.ts";
import { isAnnotated, withoutAnnotations } from "../objects/metadata.ts";
import { keyOf } from "../objects/names.ts";
import type { CustomObject } from "../objects/schemas.ts";

const UPDATE = "hyve.io/update-sources";

/** The pins in `holder`'s status. For a source that is new to it, a neighbour's pin counts. */
export function statusPins(holder: LiveObject, neighbours: readonly CustomObject[] = []): PinStore {
  const pinOf = ({ status }: CustomObject, { key }: Target): Pin | undefined =>
    status?.locked?.[key];
  return {
    find: (target) =>
      Promise.resolve([holder.object, ...neighbours].map((it) => pinOf(it, target)).find(Boolean)),
    async record(target, { resolved, commit, sha256 }) {
      await holder.editStatus((status) => ({
        ...status,
        locked: { [target.key]: { resolved, commit, sha256 }, ...status.locked },
      }));
      return pinOf(holder.object, target);
    },
    howToUpdate: () =>
      `set the annotation ${UPDATE}=true on ${holder.object.kind} ${keyOf(holder.object)}.`,
  };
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
