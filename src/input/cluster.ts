import { type Cluster, type HookEntry, HOOKS } from "../model/cluster.ts";
import {
  clusterDocumentSchema,
  type KindSchemas,
  parseTime,
  type SharedSpec,
} from "../model/cluster_schema.ts";
import { checkKind, Document, type Warn } from "./document.ts";
import { checkListsInPlace } from "./entries.ts";
import { editDistance } from "./nearest.ts";
import { compose } from "./profiles/compose.ts";
import { NO_PROFILES, type Profiles } from "./profiles/profile.ts";

/** A definition of either dialect, from a file's text or a custom resource's JSON. */
export function parseCluster(
  definition: string | object,
  origin: string,
  { kinds, profiles }: { kinds: KindSchemas; profiles?: Profiles },
  warn?: Warn,
): Cluster {
  const document = typeof definition === "string"
    ? new Document(definition, origin)
    : Document.fromValue(definition, origin);
  return readCluster(document, kinds, warn, profiles);
}

export function readCluster(
  document: Document,
  kinds: KindSchemas,
  warn?: Warn,
  profiles: Profiles = NO_PROFILES,
): Cluster {
  checkKind(document, ["ClusterDefinition", "Cluster"]);
  const parsed = document.check(clusterDocumentSchema);
  const composed = compose(document, kinds, profiles);
  checkSharedSpec(document);
  checkClusterOnly(document);
  composed.finish(warn);

  const { metadata, spec } = parsed!;
  const { driverOutputs, appliedResources, expiresAt } = spec;
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    ...sharedFields(spec),
    region: spec.region || metadata.region || "",
    ...(composed.profiles.length > 0 && { profiles: composed.profiles }),
    envFrom: composed.envFrom,
    resources: composed.entries.map(({ entry }) => entry),
    delete: spec.delete ?? false,
    pause: spec.pause ?? false,
    ...(expiresAt && { expiresAt: parseTime(expiresAt) }),
    dependsOn: spec.dependsOn ?? [],
    ...(Object.keys({ ...driverOutputs, ...appliedResources }).length > 0 && {
      inlineState: { driverOutputs: driverOutputs ?? {}, appliedResources: appliedResources ?? {} },
    }),
    origin: document.origin,
  };
}

/** What a cluster and a template have in common, but for their entries. */
export type SharedFields = Pick<
  Cluster,
  "driver" | "region" | "params" | "hooks" | "mgmtCluster" | "runnerImage" | "primary"
>;

export function sharedFields(spec: SharedSpec): SharedFields {
  const { driver, workflows = {}, mgmtCluster, runner } = spec;
  const onDelete = workflows.onDelete?.length ? workflows.onDelete : workflows.onDestroy;
  const written = { ...workflows, onDelete };
  const hooks = HOOKS.map((hook) => [hook, (written[hook] ?? []).map(hookEntry)]);
  return {
    ...(driver?.source && {
      driver: { source: driver.source, ...(driver.version && { version: driver.version }) },
    }),
    region: spec.region ?? "",
    params: spec.params ?? {},
    hooks: Object.fromEntries(hooks),
    ...(mgmtCluster && { mgmtCluster }),
    ...(runner?.image && { runnerImage: runner.image }),
    primary: spec.access?.method === "primary",
  };
}

/** These read the document as written, so that they are reported along with the schema's faults. */
export function checkSharedSpec(document: Document): void {
  const primary = document.text(["spec", "access", "method"]) === "primary";
  const driver = ["spec", "driver"];
  const misspelt = document.keys(["spec"]).some((key) => isNear(key, "driver"));
  const absent = document.node(["spec"])?.type === "map" && !document.has(driver) && !misspelt;
  if (!primary && (absent || document.text([...driver, "source"]) === "")) {
    const hint = "Name a module, or plugin:kubeconfig for a cluster that exists already.";
    document.fail(driver, "spec.driver.source is required", hint);
  }
  checkListsInPlace(document);
  checkParams(document);
  checkAccess(document);
  const hook = (name: string): string[] => ["spec", "workflows", name];
  if (document.has(hook("onDelete")) && document.has(hook("onDestroy"))) {
    const hint = "Move its entries to onDelete.";
    document.warn(hook("onDestroy"), "onDestroy is ignored, because onDelete is set", hint);
  }
}

function checkParams(document: Document): void {
  const byVariable = new Map<string, string>();
  for (const key of document.keys(["spec", "params"])) {
    const path = ["spec", "params", key];
    const subject = `Param ${JSON.stringify(key)}`;
    const variable = `HYVE_PARAM_${key.toUpperCase()}`;
    const hint = `Name it ${key.replace(/\W/g, "_") || "something"}.`;
    const twin = byVariable.get(variable);
    byVariable.set(variable, key);
    if (/^$|[=\0]/.test(key)) document.fail(path, `${subject} cannot be a variable's name`, hint);
    else if (/\W/.test(key)) {
      document.warn(path, `${subject} becomes ${variable}, which a shell cannot read`, hint);
    } else if (twin) {
      document.warn(path, `${subject} and "${twin}" both become ${variable}`, "Remove one.");
    }
  }
}

/** Other keys and methods are accepted, but a slip here would have the host cluster deleted. */
function checkAccess(document: Document): void {
  for (const key of document.keys(["spec", "access"])) {
    const path = ["spec", "access", key];
    const text = document.text(path) ?? "";
    if (isNear(key, "method")) {
      document.fail(path, `Unknown key "${key}" in spec.access`, 'Did you mean "method"?');
    } else if (key === "method" && isNear(text, "primary")) {
      document.fail(path, `Unknown access method "${text}"`, 'Did you mean "primary"?');
    } else if (key !== "method" || text !== "primary") warnOfNoEffect(document, path);
  }
}

function checkClusterOnly(document: Document): void {
  warnOfNoEffect(document, ["spec", "pendingWorkflows"]);
  warnOfNoEffect(document, ["spec", "workflowSchedules"]);
  const [older, newer] = [["metadata", "region"], ["spec", "region"]] as const;
  const differ = document.text(older) !== document.text(newer);
  if (document.has(older) && document.has(newer) && differ) {
    document.warn(older, "metadata.region is ignored, because spec.region is set", "Remove it.");
  }
}

function warnOfNoEffect(document: Document, path: string[]): void {
  const node = document.node(path);
  const size = node?.type === "list" ? node.items.length : document.keys(path).length;
  const filled = node?.type === "scalar" ? document.has(path) : size > 0;
  if (filled) document.warn(path, `${path.join(".")} has no effect`, "Remove it.");
}

function isNear(word: string, valid: string): boolean {
  return word !== valid && editDistance(word, valid) <= 1;
}

function hookEntry(entry: string | { name?: string; source?: string; path?: string }): HookEntry {
  if (typeof entry === "string") return { name: entry };
  const { name, source, path } = entry;
  return source ? { source, ...(path && { path }) } : { name: name! };
}
