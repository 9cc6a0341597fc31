// What `--only` means for the clusters of a run. resources/skip.ts sees to the entries.
import { suggest } from "../../input/nearest.ts";
import type { Cluster } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import type { RunOptions } from "../ports.ts";

/** A misspelt name would otherwise give a run that succeeds and does nothing. */
export function refuseUnknownEntries(
  clusters: readonly Cluster[],
  { only = [] }: RunOptions,
): void {
  const names = new Set(clusters.flatMap(({ resources }) => resources.map(({ name }) => name)));
  const unknown = only.find((name) => !names.has(name));
  if (unknown === undefined) return;
  throw new HyveError(`No selected cluster has a resource named "${unknown}"`, {
    hint: suggest(unknown, [...names]),
  });
}

export function hasSelectedEntry({ resources }: Cluster, { only }: RunOptions): boolean {
  return !only || resources.some(({ name }) => only.includes(name));
}
