import { setImmediate as nextTurn } from "node:timers/promises";
import { secretValues } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import { hasCode } from "../client/api_error.ts";
import { type Page, PAGE_SIZE } from "../client/client.ts";
import type { Requests } from "../client/read_only.ts";
import { collectionPath, objectPath, type Resource } from "../client/paths.ts";

/** Which object this is, and which state of it. */
export interface Version {
  uid: string;
  resourceVersion: string;
}

export interface Address {
  namespace?: string;
  name: string;
}

/** How long a list answers for the cluster. Others may write while a long cycle runs. */
const LISTING_LIFETIME_MS = 3000;
/** A request by name costs about as much as this many items of a metadata list. */
const ITEMS_PER_REQUEST = 15;
/** Up to this many objects are cheaper by name than by any list. */
const FEW = 2;
/** Forbidden, unsupported or expired: the objects can still be read by name. */
const CANNOT_LIST = [403, 404, 405, 406, 410];

const METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
export const METADATA_LIST = METADATA.replace("Metadata", "MetadataList");

export function versionOf({ metadata }: KubeObject): Version {
  return { uid: String(metadata.uid), resourceVersion: String(metadata.resourceVersion) };
}

/** Reads live objects with as few requests as it can. Every Secret that it returns is concealed. */
export class LiveObjects {
  readonly #listings = new Map<string, Listing>();

  constructor(
    private readonly client: Requests,
    private readonly conceal: (value: string) => void,
  ) {}

  /** From a metadata list that is shared by the calls made at about the same time. */
  version(resource: Resource, address: Address): Promise<Version | undefined> {
    return this.#listing(resource, address).version(address.name);
  }

  /** The whole object, from a list if many of its neighbours are asked for together. */
  async read(resource: Resource, address: Address): Promise<KubeObject | undefined> {
    return this.seen(await this.#listing(resource, address).read(address.name));
  }

  /** The whole object as it is at this moment. */
  async get(resource: Resource, address: Address): Promise<KubeObject | undefined> {
    return this.seen(await this.client.get(objectPath(resource, address)));
  }

  /** Takes note of the server's reply to a write of ours. */
  wrote(resource: Resource, object: KubeObject): void {
    this.#listing(resource, object.metadata).versions.set(object.metadata.name, versionOf(object));
  }

  seen<T extends KubeObject | undefined>(object: T): T {
    const values = object ? secretValues(object) : [];
    // A token Secret also holds the name of its namespace, which messages need.
    const isToken = object?.type === "kubernetes.io/service-account-token";
    for (const value of values) {
      if (!isToken || value !== object.metadata.namespace) this.conceal(value);
    }
    return object;
  }

  forget(): void {
    this.#listings.clear();
  }

  #listing(resource: Resource, { namespace }: Address): Listing {
    const key = `${resource.apiVersion}/${resource.plural}/${namespace}`;
    let listing = this.#listings.get(key);
    if (!listing || listing.isStale) {
      this.#listings.set(key, listing = new Listing(this.client, resource, namespace));
    }
    return listing;
  }
}

/** What is known of one kind in one namespace. */
class Listing {
  readonly versions = new Map<string, Version | undefined>();
  #page: Page<KubeObject> | undefined;
  #listedAt = performance.now();
  #listable = true;
  #asked = 0;
  #paging: Promise<void> | undefined;
  #reading: { names: Set<string>; objects: Promise<Map<string, KubeObject>> } | undefined;

  constructor(
    private readonly client: Requests,
    private readonly resource: Resource,
    private readonly namespace: string | undefined,
  ) {}

  get isStale(): boolean {
    return !this.#paging && performance.now() - this.#listedAt > LISTING_LIFETIME_MS;
  }

  async version(name: string): Promise<Version | undefined> {
    const path = this.#path(name);
    if (!this.#knows(name)) {
      this.#asked++;
      await (this.#paging ??= this.#listWhileWorthIt().finally(() => this.#paging = undefined));
    }
    if (!this.#knows(name)) {
      this.#learn(name, await this.client.get(path, { accept: METADATA }));
    }
    return this.versions.get(name);
  }

  async read(name: string): Promise<KubeObject | undefined> {
    const path = this.#path(name);
    this.#reading ??= { names: new Set(), objects: this.#readTogether() };
    this.#reading.names.add(name);
    const object = (await this.#reading.objects).get(name) ?? await this.client.get(path);
    this.#learn(name, object);
    return object;
  }

  get #complete(): boolean {
    return this.#page !== undefined && !this.#page.next;
  }

  #knows(name: string): boolean {
    return this.#complete || this.versions.has(name);
  }

  /** What is already known may come from a later write, so it stays. */
  #learn(name: string, object: KubeObject | undefined): void {
    if (!this.versions.has(name)) this.versions.set(name, object && versionOf(object));
  }

  /** The first page is small. It tells whether the rest costs less than reading by name. */
  async #listWhileWorthIt(): Promise<void> {
    await nextTurn(); // Lets the calls that are made together arrive.
    while (this.#listable && !this.#complete && this.#asked > FEW) {
      const rest = this.#page ? this.#page.remaining ?? this.versions.size : 0;
      if (rest > this.#asked * ITEMS_PER_REQUEST) return;
      const limit = this.#page ? PAGE_SIZE : Math.min(PAGE_SIZE, 50 + 2 * this.#asked);
      const page = await this.#tryList((path) =>
        this.client.page(path, {
          accept: METADATA_LIST,
          query: { limit, continue: this.#page?.next },
        })
      );
      if (!page) return;
      for (const item of page.items) this.#learn(item.metadata.name, item);
      this.#page = { ...page, items: [] };
      this.#listedAt = performance.now();
    }
  }

  /** Whole objects can be large, so they are listed only when a good part of them is wanted. */
  async #readTogether(): Promise<Map<string, KubeObject>> {
    await nextTurn();
    const { names } = this.#reading!;
    this.#reading = undefined;
    const worthIt = this.#complete && names.size > FEW && this.versions.size <= 3 * names.size;
    const page = worthIt ? await this.#tryList((path) => this.client.list(path)) : undefined;
    return new Map(page?.items.map((item) => [item.metadata.name, item]));
  }

  async #tryList<T>(list: (path: string) => Promise<T>): Promise<T | undefined> {
    try {
      return await list(collectionPath(this.resource, this.namespace));
    } catch (error) {
      if (!hasCode(error, ...CANNOT_LIST)) throw error;
      this.#listable = false;
      return undefined;
    }
  }

  #path(name: string): string {
    return objectPath(this.resource, { namespace: this.namespace, name });
  }
}
