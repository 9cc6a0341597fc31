import { join } from "node:path";
import { parseCluster } from "../../input/cluster.ts";
import { Document } from "../../input/document.ts";
import { setTrue } from "../../input/yaml/editor.ts";
import { formatYaml } from "../../input/yaml/format.ts";
import { nextTime, type Template } from "../../input/template.ts";
import type { Cluster } from "../../model/cluster.ts";
import { API_VERSION } from "../../model/cluster_schema.ts";
import { HyveError } from "../../model/errors.ts";
import { checkName } from "../../model/names.ts";
import { writeAtomically } from "../../system/files.ts";
import { readClusterFiles, refuseExisting } from "../named_files.ts";
import { ProfileFiles } from "../profiles.ts";
import type { Repository } from "../repository.ts";
import { editFile } from "../../input/yaml_files.ts";

type Params = Readonly<Record<string, string>>;

/** A definition in the newer dialect, as data. `parseCluster` reads it. */
export interface ClusterDefinition {
  apiVersion: string;
  kind: "ClusterDefinition";
  metadata: { name: string; labels?: Params };
  spec: { expiresAt?: string; [field: string]: unknown };
}

export interface TemplateUse {
  name: string;
  region?: string;
  /** `--set`. */
  set: Params;
  /** The params that the module's `describe` reported. */
  described?: Params;
  /** Whether the template's schedule gives the cluster an expiry. */
  schedule: boolean;
}

/** Params come from the template, then `described`, then `set`. */
export function clusterFromTemplate(template: Template, use: TemplateUse): ClusterDefinition {
  checkName("cluster", use.name);
  if (template.lockParams && Object.keys(use.set).length > 0) {
    throw new HyveError(`Template "${template.name}" has lockParams, so --set is refused`, {
      hint: `Leave out --set, or change ${template.origin}.`,
    });
  }
  const { driver, mgmtCluster, labels, written } = template;
  const { profiles, vars, envFrom, resources, runner, access } = written;
  const hooks = Object.entries(template.hooks).filter(([, entries]) => entries.length > 0);
  const expiry = use.schedule && template.schedule ? nextTime(template.schedule) : undefined;
  const spec = {
    driver,
    region: use.region || template.region,
    params: overlay(template.params, use.described ?? {}, use.set),
    expiresAt: expiry?.toISOString().replace(".000Z", "Z"),
    mgmtCluster,
    runner,
    access,
    workflows: Object.fromEntries(hooks),
    profiles,
    vars,
    envFrom,
    resources,
  };
  const filled = Object.entries(spec).filter(([, value]) => Object.keys(value ?? {}).length > 0);
  return {
    apiVersion: API_VERSION,
    kind: "ClusterDefinition",
    metadata: { name: use.name, ...(labels && { labels }) },
    spec: Object.fromEntries(filled),
  };
}

export async function parseDefinition(
  { root, registry: { kinds } }: Repository,
  definition: ClusterDefinition,
  origin: string,
): Promise<Cluster> {
  return parseCluster(definition, origin, { kinds, profiles: await new ProfileFiles(root).all() });
}

/** Rejects if `writeCluster` would find the name taken. */
export async function refuseExistingCluster(repository: Repository, name: string): Promise<void> {
  checkName("cluster", name);
  const files = await readClusterFiles(repository);
  await refuseExisting(repository.root, originOf(name), "Cluster", name, files);
}

/** Writes a new file under `clusters/`, if the definition is valid and its name is free. */
export async function writeCluster(
  repository: Repository,
  definition: ClusterDefinition,
): Promise<Cluster> {
  const { name } = definition.metadata;
  await refuseExistingCluster(repository, name);
  const cluster = await parseDefinition(repository, definition, originOf(name));
  await writeAtomically(join(repository.root, cluster.origin), formatYaml(definition));
  return cluster;
}

/** Sets `spec.delete: true` in the cluster's file. */
export function markDeleted({ root }: Repository, { name, origin }: Cluster): Promise<void> {
  return editFile(root, origin, (text) => {
    if (new Document(text, origin).text(["metadata", "name"]) !== name) {
      throw new HyveError(`${origin} no longer defines cluster "${name}"`);
    }
    return setTrue(text, origin, ["spec"], "delete");
  });
}

/** `*.state.yaml` is not read as a definition. */
function originOf(name: string): string {
  return `clusters/${name}.${name.endsWith(".state") ? "yml" : "yaml"}`;
}

/** Keys that differ only in case are one variable, so they keep their first spelling. */
function overlay(...layers: Params[]): Params {
  const params = new Map<string, [string, string]>();
  for (const [key, value] of layers.flatMap(Object.entries<string>)) {
    params.set(key.toUpperCase(), [params.get(key.toUpperCase())?.[0] ?? key, value]);
  }
  return Object.fromEntries(params.values());
}
