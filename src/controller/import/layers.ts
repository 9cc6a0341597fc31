// The entries of profiles, and of the definitions that use profiles or references.
import type { ResourceEntry } from "../../model/cluster.ts";
import { isMarkedToLeave } from "../../model/cluster_schema.ts";
import { hasReferences } from "../../model/profiles/references.ts";
import { isLocal } from "../../source/address.ts";

/** An item of `spec.resources` as it was written. */
export interface Entry {
  name: string;
  [key: string]: unknown;
}

/** Makes an entry name a Resource object in place of its file. */
type Convert = (entry: Entry) => Promise<Entry>;

/** These may be parts of entries, so only a source that is spelt out can be converted. */
export async function convertLayer(entries: Entry[], convert: Convert): Promise<Entry[]> {
  const converted: Entry[] = [];
  for (const entry of entries) {
    const isConvertible = isSpeltOut(entry.source) && !isMarkedToLeave(entry);
    converted.push(isConvertible ? await convert(entry) : entry);
  }
  return converted;
}

/** Where only the merged entry tells which file is meant, the definition itself names the object. */
export async function convertLastLayer(
  layers: { inherited: Entry[]; own: Entry[]; merged: ResourceEntry[] },
  convert: Convert,
): Promise<Entry[]> {
  const own = new Map((await convertLayer(layers.own, convert)).map((it) => [it.name, it]));
  const sources = new Map(
    [...layers.inherited, ...own.values()].filter((entry) => "source" in entry)
      .map(({ name, source }) => [name, source]),
  );
  for (const { name, kind, spec, delete: isLeaving, withOutputs } of layers.merged) {
    if (kind !== "source" || isLeaving) continue;
    const written = sources.get(name);
    if (withOutputs && !isSpeltOut(written) && !isLocal(String(spec))) continue;
    const { source } = await convert({ name, source: spec });
    if (source === (isSpeltOut(written) ? written : spec)) continue;
    own.set(name, { ...own.get(name), name, source });
  }
  return [...own.values()];
}

function isSpeltOut(source: unknown): boolean {
  return typeof source === "string" && !hasReferences(source);
}
