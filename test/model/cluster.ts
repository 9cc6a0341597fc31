// The cluster as its other users see and change it. None of this passes through the proxy.
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parseAllDocuments } from "yaml";
import { eventually, type Json, type Plane, type Sandbox } from "../support/mod.ts";
import { keyOf, type Objects, POLICY, PRUNE, THEIRS } from "./objects.ts";

export interface LiveObject {
  uid: string;
  version: string;
  /** The release that its annotations name. */
  release?: string;
  consent: boolean;
  protection?: typeof PRUNE | typeof POLICY;
}

export interface LiveRelease {
  theirs: boolean;
  /** Of the latest revision. */
  status: string;
  revision: string;
  /** The objects that its revisions name, but for the superseded ones. */
  keys: Set<string>;
  /** Those that an uninstall would leave, going by the latest revision. */
  kept: string[];
}

export interface Live {
  objects: Map<string, LiveObject>;
  releases: Map<string, LiveRelease>;
}

export class Cluster implements Disposable {
  readonly #client: Deno.HttpClient;

  constructor(
    private readonly box: Sandbox,
    private readonly plane: Plane,
    private readonly objects: Objects,
  ) {
    this.#client = Deno.createHttpClient({ caCerts: [plane.ca] });
  }

  /** Waits until every deletion that has begun is over. */
  async observe(): Promise<Live> {
    const objects = await eventually(async () => {
      const lists = await Promise.all(["space", "crd", "one", "data"].map((it) => this.#list(it)));
      if (lists[1]!.length > 0) lists.push(await this.#list("widget"));
      return lists.flat().some(({ metadata }) => metadata.deletionTimestamp) ? null : lists.flat();
    }, { timeoutMs: 300_000 });
    const { items } = await this.#api("GET", `/api/v1/namespaces/${this.objects.home}/secrets`);
    const records = Map.groupBy<string, Json>(items, ({ metadata }) => metadata.labels.name);
    return {
      objects: new Map(objects.map((object) => [keyOf(object), liveObject(object)])),
      releases: new Map([...records].map(([name, secrets]) => [name, liveRelease(secrets)])),
    };
  }

  async plant(key: string): Promise<void> {
    const collection = this.objects.path(key).replace(/\/[^/]+$/, "");
    // A kind is served a moment after its CRD is made.
    await eventually(() => this.#api("POST", collection, this.objects.object(key, THEIRS)));
  }

  async delete(key: string): Promise<void> {
    await this.#api("DELETE", this.objects.path(key));
    await this.observe();
  }

  async patch(key: string, metadata: object): Promise<void> {
    await this.#api("PATCH", this.objects.path(key), { metadata });
  }

  /** Installs a chart that no entry has. */
  async install(name: string): Promise<void> {
    const chart = join(this.box.root, "their-chart");
    await this.box.write({
      [`${chart}/Chart.yaml`]: { apiVersion: "v2", name: THEIRS, version: "1.0.0" },
      [`${chart}/templates/map.yaml`]: this.objects.object(`their-${name}`, THEIRS),
    });
    await this.box.helm(["install", name, chart]);
  }

  async uninstall(name: string): Promise<void> {
    // Helm fails on a kind that is no longer served, so its records are removed by hand.
    const { objects, releases } = await this.observe();
    for (const key of releases.get(name)!.keys) {
      if (objects.get(key)?.release !== name) continue;
      if ((await this.observe()).objects.has(key)) await this.delete(key);
    }
    const records = `/api/v1/namespaces/${this.objects.home}/secrets?labelSelector=name=${name}`;
    await this.#api("DELETE", records);
  }

  [Symbol.dispose](): void {
    this.#client.close();
  }

  async #list(key: string): Promise<Json[]> {
    const path = `${this.objects.collection(key)}?labelSelector=history=${this.objects.home}`;
    const { kind, items } = await this.#api("GET", path);
    return items.map((item: Json) => ({ ...item, kind: kind.replace(/List$/, "") }));
  }

  #api(method: string, path: string, body?: unknown): Promise<Json> {
    return this.plane.request(this.#client, method, path, body);
  }
}

function liveObject({ metadata: { uid, labels, annotations = {} } }: Json): LiveObject {
  const protections = [[PRUNE, "disabled"], [POLICY, "keep"]] as const;
  return {
    uid,
    version: labels.version,
    release: annotations["meta.helm.sh/release-name"],
    consent: annotations[PRUNE] === "enabled",
    protection: protections.find(([key, value]) => annotations[key] === value)?.[0],
  };
}

function liveRelease(secrets: Json[]): LiveRelease {
  const revisions = secrets.map(({ data, metadata }) => ({
    ...JSON.parse(gunzipSync(Buffer.from(atob(data.release), "base64")).toString()),
    uid: metadata.uid,
  })).sort((a, b) => b.version - a.version);
  const [latest] = revisions;
  const objectsOf = ({ manifest = "" }: Json): Json[] =>
    [...parseAllDocuments(manifest)].flatMap((document) => document.toJS() ?? []);
  const current = revisions.filter((it) => it === latest || it.info.status !== "superseded");
  return {
    theirs: latest.chart.metadata.name === THEIRS,
    status: latest.info.status,
    revision: latest.uid,
    keys: new Set(current.flatMap(objectsOf).map(keyOf)),
    kept: objectsOf(latest).filter(({ metadata }) => metadata.annotations?.[POLICY]).map(keyOf),
  };
}

export function describeLive({ objects, releases }: Live): string {
  return [
    ...[...objects].map(([key, { version, release, consent, protection }]) =>
      [key, version, release && `of ${release}`, consent && "consent", protection]
        .filter(Boolean).join(" ")
    ),
    ...[...releases].map(([name, { theirs, status, keys }]) =>
      `${theirs ? "their " : ""}release ${name} ${status} [${[...keys]}]`
    ),
  ].join("; ");
}
