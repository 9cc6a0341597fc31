import { Buffer } from "node:buffer";
import type { KubeClient } from "../../kube/client/client.ts";
import { API_VERSION } from "../../model/cluster_schema.ts";
import { DEFAULT_TIMEOUTS, type Timeouts } from "../../model/config.ts";
import { formatDuration } from "../../model/duration.ts";
import { attempt, HyveError } from "../../model/errors.ts";
import { canonicalJson } from "../../model/hash.ts";
import { loadEnvFile } from "../../repo/config.ts";
import type { Repository } from "../../repo/repository.ts";
import { readClusterFiles } from "../../repo/named_files.ts";
import { configuredBackend } from "../../state/location.ts";
import { Host, type HostOptions } from "../host.ts";
import { LiveObject } from "../objects/live_object.ts";
import { isAnnotated, withFinalizer, withoutAnnotations } from "../objects/metadata.ts";
import { CONFIG_NAME, ENVIRONMENT_SECRET, HOME_NAMESPACE, pathOf } from "../objects/names.ts";
import type { CustomObject } from "../objects/schemas.ts";
import { convertRepository, type Draft } from "./convert.ts";

/** Marks a cluster that is paused only because its import has not finished. */
const IMPORTING = "hyve.io/importing";

export interface ImportOptions extends Omit<HostOptions, "emit"> {
  namespace: string;
  withEnv?: boolean;
  dryRun?: boolean;
}

export interface Imported {
  kind: string;
  name: string;
  outcome: "planned" | "created" | "exists";
}

interface SecretDraft {
  apiVersion: "v1";
  kind: "Secret";
  metadata: { name: string };
  data: Record<string, string>;
}

/** Nothing is written unless all of it can be. Run again, it finishes what was interrupted. */
export async function importRepository(
  repository: Repository,
  options: ImportOptions,
): Promise<Imported[]> {
  const { emit } = repository.reporter;
  const store = configuredBackend(repository);
  await using locks = new AsyncDisposableStack();
  for (const { value } of options.dryRun ? [] : await readClusterFiles(repository)) {
    if (value) locks.use(await store.lock(value.name));
  }
  const converted = await convertRepository(repository, store);
  warnOfStatesLeft(repository, await store.names(), converted);
  const drafts = [
    ...await environment(repository, options),
    ...settings(repository, options),
    ...converted,
  ];
  const listed = (
    { kind, metadata }: Draft | SecretDraft,
    outcome: Imported["outcome"],
  ): Imported => ({
    kind,
    name: metadata.name,
    outcome,
  });
  if (options.dryRun) return drafts.map((draft) => listed(draft, "planned"));

  await using host = await Host.open({ ...options, emit });
  await host.requireInstalled();
  const target = new Target(host.client, options.namespace, repository.signal);
  const existing = new Map<Draft | SecretDraft, CustomObject | undefined>();
  for (const draft of drafts) existing.set(draft, await target.check(draft));

  const results: Imported[] = [];
  const paused = new Map<LiveObject, Draft>();
  for (const [draft, found] of existing) {
    const object = found ?? await target.create(draft);
    const isUnfinished = draft.kind === "ClusterDefinition" &&
      isAnnotated(object, IMPORTING);
    if (isUnfinished) paused.set(await target.storeStatus(object, draft), draft);
    if (found && !isUnfinished && draft.kind === "HyveConfig") {
      const message = `The HyveConfig is left as it is; hyve.yaml had ${
        JSON.stringify(draft.spec)
      }`;
      emit({ type: "warning", message });
    }
    results.push(listed(draft, found && !isUnfinished ? "exists" : "created"));
  }
  // Only now, since a cycle also reads the states of the clusters that it needs.
  for (const [live, draft] of paused) await live.edit((object) => released(object, draft));
  if (paused.size > 0) {
    emit({
      type: "warning",
      message: "The controller now manages these clusters",
      hint: "Stop reconciling this repository, or the two will work against each other.",
    });
  }
  return results;
}

/** The namespace that receives the objects. */
class Target {
  constructor(
    private readonly client: KubeClient,
    private readonly namespace: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Gives the object if it exists, and otherwise asks the server whether it could. */
  async check(draft: Draft | SecretDraft): Promise<CustomObject | undefined> {
    const { kind, metadata: { name } } = draft;
    const found = kind === "HyveConfig"
      ? (await this.client.list<CustomObject>(pathOf(kind, this.namespace))).items[0]
      : await this.client.get<CustomObject>(pathOf(kind, this.namespace, name));
    if (!found) return void await this.create(draft, "All");
    const isReferredTo = ["Profile", "Resource", "Workflow"].includes(draft.kind);
    if (!isReferredTo || !("spec" in draft)) return found;
    if (canonicalJson(found.spec) === canonicalJson(draft.spec)) return found;
    throw new HyveError(`A different ${kind} "${name}" exists in ${this.namespace}`, {
      hint: "Nothing was imported. Remove it, rename the file, or choose another --namespace.",
    });
  }

  create(draft: Draft | SecretDraft, dryRun?: "All"): Promise<CustomObject> {
    const { kind, metadata } = draft;
    const body = draft.kind !== "ClusterDefinition" ? draft : {
      ...draft,
      metadata: { ...metadata, annotations: { [IMPORTING]: "true" } },
      spec: { ...draft.spec, pause: true },
      status: undefined,
    };
    this.signal.throwIfAborted();
    return attempt(
      `Cannot create ${kind} "${metadata.name}"`,
      () => this.client.request("POST", pathOf(kind, this.namespace), { body, query: { dryRun } }),
    );
  }

  async storeStatus(object: CustomObject, draft: Draft): Promise<LiveObject> {
    const live = new LiveObject(this.client, object, this.signal);
    await attempt(
      `Cannot store the state of "${draft.metadata.name}", which stays paused`,
      () => live.editStatus(({ conditions }) => ({ ...draft.status, conditions })),
    );
    return live;
  }
}

/** With its finalizer, since no controller may be running yet to add it. */
function released(object: CustomObject, { spec }: Draft): CustomObject {
  return { ...withFinalizer(withoutAnnotations(object, IMPORTING)), spec };
}

async function environment(
  repository: Repository,
  { withEnv }: ImportOptions,
): Promise<SecretDraft[]> {
  const variables = Object.entries(await loadEnvFile(repository.root, repository.config));
  if (variables.length === 0) return [];
  if (!withEnv) {
    repository.reporter.emit({
      type: "warning",
      message: "The .env file is not imported",
      hint: `Pass --with-env, or put what the clusters need in the Secret ${ENVIRONMENT_SECRET}.`,
    });
    return [];
  }
  for (const [, value] of variables) repository.reporter.conceal(value);
  const data = variables.map(([name, value]) => [name, Buffer.from(value).toString("base64")]);
  const metadata = { name: ENVIRONMENT_SECRET };
  return [{ apiVersion: "v1", kind: "Secret", metadata, data: Object.fromEntries(data) }];
}

/** A HyveConfig holds for every namespace, so only an import into the controller's makes one. */
function settings({ config, reporter }: Repository, { namespace }: ImportOptions): Draft[] {
  const warn = (what: string): void =>
    reporter.emit({
      type: "warning",
      message: `Not imported from hyve.yaml: ${what}`,
      hint: "A superadmin can set that in the controller's HyveConfig.",
    });
  if (config.plugins.length > 0) warn(`the plugins ${config.plugins.join(", ")}`);
  const timeouts = Object.entries(config.timeouts)
    .filter(([name, ms]) => ms !== DEFAULT_TIMEOUTS[name as keyof Timeouts])
    .map(([name, ms]) => [name, formatDuration(ms)]);
  const spec = {
    ...(config.rollout.stages.length > 0 && {
      rollout: {
        stages: config.rollout.stages.map((it) => ({
          ...it,
          soak: it.soak ? formatDuration(it.soak) : undefined,
        })),
      },
    }),
    ...(config.reconcile.strictResourceDelete && { strictResourceDelete: true }),
    ...(timeouts.length > 0 && { timeouts: Object.fromEntries(timeouts) }),
  };
  if (Object.keys(spec).length === 0) return [];
  if (namespace !== HOME_NAMESPACE) return warn(Object.keys(spec).join(", ")), [];
  return [{ apiVersion: API_VERSION, kind: "HyveConfig", metadata: { name: CONFIG_NAME }, spec }];
}

function warnOfStatesLeft(repository: Repository, stored: string[], drafts: Draft[]): void {
  const defined = drafts.filter(({ kind }) => kind === "ClusterDefinition");
  for (const cluster of stored) {
    if (defined.some(({ metadata }) => metadata.name === cluster)) continue;
    const message = "The cluster has a state but no definition, and is not imported";
    repository.reporter.emit({ type: "warning", cluster, message });
  }
}
