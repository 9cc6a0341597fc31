import type * as z from "zod";
import { Document, parseDocument, type Warn } from "../../input/document.ts";
import { hasCode } from "../../kube/client/api_error.ts";
import type { KubeClient } from "../../kube/client/client.ts";
import {
  type Cluster,
  type DriverReference,
  type HookEntry,
  NAMED_RESOURCE_PREFIX,
} from "../../model/cluster.ts";
import { isMarkedToLeave, resourceDocumentSchema } from "../../model/cluster_schema.ts";
import { HyveError } from "../../model/errors.ts";
import { isRecord } from "../../model/objects.ts";
import { type Workflow, workflowSchema } from "../../model/workflow.ts";
import type { SourceFile } from "../../plugin/mod.ts";
import type { Definitions, DefinitionSet } from "../../reconcile/ports.ts";
import { isLocal } from "../../source/address.ts";
import type { RemoteOptions } from "../../source/remote.ts";
import { createSources, type Sources } from "../../source/sources.ts";
import type { PinStore } from "../../source/targets.ts";
import { type Catalog, localPathRefusal } from "./catalog.ts";
import { LiveObject, unlessGone } from "../objects/live_object.ts";
import { withoutFinalizer } from "../objects/metadata.ts";
import { candidates, pathOf } from "../objects/names.ts";
import { statusPins } from "./pins.ts";
import { asDocument, type CustomObject } from "../objects/schemas.ts";
import { confineDirectory } from "../tenancy/source_guard.ts";

export interface DefinitionsOptions {
  client: KubeClient;
  own: LiveObject;
  catalog: Catalog;
  remote: RemoteOptions;
  root: string;
  warn: Warn;
  /** Whether a source that is new to this cluster takes the digest that a neighbour recorded. */
  sharesPins: boolean;
  /** Told of each object whose change should bring about another cycle. */
  uses(kind: string, name: string): void;
}

/** The definitions port for one object's cycle: custom resources, and sources in git. */
export class ObjectDefinitions implements Definitions {
  readonly #sources: Sources;

  constructor(private readonly options: DefinitionsOptions) {
    const { remote, root, catalog } = options;
    this.#sources = createSources({ ...remote, root: catalog.isTenant ? undefined : root });
  }

  list(): Promise<DefinitionSet> {
    return Promise.resolve(this.options.catalog.list());
  }

  resolve(reference: string, from: Cluster): Cluster | undefined {
    return this.options.catalog.resolve(reference, from);
  }

  async module(driver: DriverReference, cluster: Cluster): Promise<string> {
    return await this.#sourcesFor(driver.source).module(driver, this.#pinsOf(cluster));
  }

  async workflow(entry: HookEntry, cluster: Cluster): Promise<Workflow> {
    if ("name" in entry) {
      return (await this.#named("Workflow", entry.name, cluster, workflowSchema));
    }
    const pins = this.#pinsOf(cluster);
    const { text, origin } = await this.#sourcesFor(entry.source).workflow(entry, pins);
    return parseDocument(text, origin, workflowSchema, this.options.warn);
  }

  async file(source: string, cluster: Cluster): Promise<SourceFile> {
    if (!source.startsWith(NAMED_RESOURCE_PREFIX)) {
      return await this.#sourcesFor(source).file(source);
    }
    const name = source.slice(NAMED_RESOURCE_PREFIX.length);
    const { metadata, spec } = await this.#named("Resource", name, cluster, resourceDocumentSchema);
    return { text: spec.manifest, origin: `Resource ${metadata?.name} (spec.manifest)` };
  }

  async directory(source: string): Promise<string> {
    const { catalog, remote } = this.options;
    const path = await this.#sourcesFor(source).directory(source);
    if (catalog.isTenant) await confineDirectory(path, remote.cacheDirectory);
    return path;
  }

  dropEntry(_cluster: Cluster, name: string): Promise<void> {
    const isDropped = (entry: unknown): boolean =>
      isRecord(entry) && entry.name === name && isMarkedToLeave(entry);
    return this.options.own.edit((object) => {
      const entries = object.spec?.resources;
      if (!Array.isArray(entries)) return object;
      const resources = entries.filter((entry) => !isDropped(entry));
      return { ...object, spec: { ...object.spec, resources } };
    }).catch(unlessGone);
  }

  /** A cluster that expired or has `delete: true` takes its object with it. */
  async forget(): Promise<void> {
    const { client, own, remote } = this.options;
    const { uid, deletionTimestamp } = own.object.metadata;
    if (!deletionTimestamp) {
      remote.signal.throwIfAborted();
      await client.request("DELETE", own.path, { body: { preconditions: { uid } } })
        .catch((error: unknown) => {
          if (!hasCode(error, 404, 409)) throw error;
        });
    }
    await own.edit(withoutFinalizer).catch(unlessGone);
  }

  #sourcesFor(source: string): Sources {
    if (this.options.catalog.isTenant && isLocal(source)) throw localPathRefusal(source);
    return this.#sources;
  }

  /** A cycle also runs the status and auth of the clusters that it needs, under their own pins. */
  #pinsOf({ name }: Cluster): PinStore {
    const { client, own, catalog: { objects }, remote, sharesPins } = this.options;
    const isOwn = name === own.object.metadata.name;
    const holder = isOwn ? own : new LiveObject(client, objects.get(name)!, remote.signal);
    return statusPins(holder, isOwn && !sharesPins ? [] : [...objects.values()]);
  }

  async #named<T>(
    kind: "Workflow" | "Resource",
    reference: string,
    { labels }: Cluster,
    schema: z.ZodType<T>,
  ): Promise<T> {
    const { client, own, uses, warn } = this.options;
    const { namespace } = own.object.metadata;
    const names = candidates(reference, labels);
    for (const name of names) {
      uses(kind, name);
      const object = await client.get<CustomObject>(pathOf(kind, namespace, name));
      if (object) {
        return Document.fromValue(asDocument(object), `${kind} ${name}`).parse(schema, warn);
      }
    }
    throw new HyveError(`There is no ${kind} "${reference}" in the namespace ${namespace}`, {
      ...(kind === "Resource" && { code: "no-such-resource" }),
      hint: names.length > 0
        ? `Create one that is named ${names.join(" or ")}.`
        : `An object's name has only lower-case letters, digits, "-" and ".".`,
    });
  }
}
