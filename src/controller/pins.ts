import { HyveError } from "../model/errors.ts";
import type { Fetched, Pin } from "../source/locking.ts";
import { IntegrityError } from "../source/remote.ts";
import type { LiveObject } from "./live_object.ts";
import { keyOf } from "./names.ts";

/** In place of hyve.lock: a source's first digest goes into the status before anything of it runs. */
export async function fetchPinned<T extends Fetched>(
  holder: LiveObject,
  key: string,
  fetch: (pin?: Pin) => Promise<T>,
): Promise<T> {
  const pin = holder.object.status?.locked?.[key];
  if (pin) {
    return await fetch(pin).catch((error: unknown) => {
      if (!(error instanceof IntegrityError)) throw error;
      throw new HyveError(error.message, {
        hint: "Nothing of it was run. If you trust the change, name another version, or remove " +
          `"${key}" from status.locked of ${holder.object.kind} ${keyOf(holder.object)}.`,
      });
    });
  }
  const fetched = await fetch();
  const { resolved, commit, sha256 } = fetched;
  await holder.editStatus((status) => ({
    ...status,
    locked: { [key]: { resolved, commit, sha256 }, ...status.locked },
  }));
  // Another cycle may have recorded its own first.
  const recorded = holder.object.status?.locked?.[key];
  return recorded?.sha256 === sha256 ? fetched : await fetchPinned(holder, key, fetch);
}
