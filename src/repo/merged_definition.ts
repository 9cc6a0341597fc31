import { join } from "node:path";
import { Document } from "../input/document.ts";
import { compose } from "../input/profiles/compose.ts";
import type { MergedEntry } from "../input/profiles/merged_entry.ts";
import { writtenSpec, writtenValue } from "../input/profiles/written.ts";
import { readText } from "../input/text.ts";
import type { Cluster, ResourceEntry } from "../model/cluster.ts";
import { API_VERSION, clusterDocumentSchema, entrySchema } from "../model/cluster_schema.ts";
import { withoutLocation } from "../model/env_from.ts";
import { problemsOf } from "../model/errors.ts";
import { type ClusterState, outputsOf } from "../model/state.ts";
import { readClusterFiles } from "./named_files.ts";
import { ProfileFiles } from "./profiles.ts";
import type { Repository } from "./repository.ts";

/** A cluster as data that a person can read. */
export interface MergedDefinition {
  /** Without its entries. */
  definition: { apiVersion: string; kind: string; metadata: object; spec: object };
  resources: { name: string; entry: unknown; origins: string[] }[];
}

/** An entry whose outputs are not in `state` keeps its stand-ins. */
export async function mergedDefinition(
  { root, registry: { kinds }, reporter }: Repository,
  { name, labels, region, origin, envFrom }: Cluster,
  wanted: readonly ResourceEntry[],
  state: ClusterState | undefined,
): Promise<MergedDefinition> {
  const document = new Document(await readText(join(root, origin), origin), origin);
  const profiles = await new ProfileFiles(root).neededBy(document);
  const { entries, vars, finish } = compose(document, kinds, profiles, { always: true });
  finish();

  const outputs = state ? outputsOf(state) : {};
  const withKnownOutputs = (merged: MergedEntry): MergedEntry => {
    if (!merged.entry.withOutputs || Object.keys(outputs).length === 0) return merged;
    try {
      return merged.withOutputs(outputs);
    } catch (error) {
      for (const problem of problemsOf(error)) reporter.emit({ type: "warning", ...problem });
      return merged;
    }
  };
  const schema = entrySchema(kinds);
  const names = new Set(wanted.map((entry) => entry.name));
  const resources = (entries as MergedEntry[]).filter(({ entry }) => names.has(entry.name))
    .map(withKnownOutputs).map(({ entry: { name }, origins, document }) => ({
      name,
      origins,
      entry: document.input(schema, [], { keepTypes: true }),
    }));
  const spec = {
    ...writtenSpec(document, clusterDocumentSchema, kinds),
    region: region || undefined,
    vars: vars?.root && writtenValue(vars.root, vars),
    envFrom: envFrom.length > 0 ? envFrom.map(withoutLocation) : undefined,
    profiles: undefined,
    resources: undefined,
    driverOutputs: undefined,
    appliedResources: undefined,
  };
  const metadata = { name, ...(Object.keys(labels).length > 0 && { labels }) };
  return {
    definition: { apiVersion: API_VERSION, kind: "ClusterDefinition", metadata, spec },
    resources,
  };
}

/** Of one cluster or of all, inherited ones included. A kind need not be known for this. */
export async function entryNames(repository: Repository, cluster?: string): Promise<string[]> {
  const profiles = new ProfileFiles(repository.root);
  const names = new Set<string>();
  for (const { name, document } of await readClusterFiles(repository, profiles)) {
    if (!document || (cluster !== undefined && name !== cluster)) continue;
    const { entries } = compose(
      document,
      repository.registry.kinds,
      await profiles.neededBy(document),
      { always: true },
    );
    for (const { entry } of entries) names.add(entry.name);
  }
  return [...names];
}
