// The server reads an object in each version that its field managers used, in order to apply it.
// That fails once a custom resource has a field which an older version lacks, if only by default,
// or once the CRD has lost that version.
import { isCustom } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import { ApiError } from "../client/api_error.ts";
import { findMember, type ManagedFields, managedFields, membersOf } from "./field_sets.ts";
import { withoutMembers } from "./takeover.ts";

/** A fault in the declaration itself is reported of the "patch object". */
export function mayBeOfOtherVersion(error: unknown, body: KubeObject): boolean {
  return isCustom(body) && error instanceof ApiError && error.code === 500 &&
    !error.words.includes("typed patch object") &&
    /not declared in schema|invalid group\/version|failed to (prune fields|convert)|expected .*, got /
      .test(error.words);
}

/** The record of `live`'s managers under its present version. `undefined` if it is so already. */
export function inPresentVersion(live: KubeObject): ManagedFields[] | undefined {
  const [{ apiVersion }, entries] = [live, managedFields(live)];
  if (entries.every((entry) => entry.apiVersion === apiVersion)) return undefined;
  return entries.map((entry) => ({ ...entry, apiVersion }));
}

/** `merged` less what `manager` has applied to `live`, and no longer declares in `body`. */
export function withoutDropped(
  merged: KubeObject,
  live: KubeObject,
  body: KubeObject,
  manager: string,
): KubeObject {
  const dropped = managedFields(live).filter((entry) => entry.manager === manager)
    .flatMap(({ fieldsV1 }) => membersOf(fieldsV1))
    .filter((member) => !findMember(body, member));
  return withoutMembers(merged, dropped) ?? merged;
}
