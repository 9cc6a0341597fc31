/** Works out which context an auth script wrote to `~/.kube/config`, or that it cannot be told. */
import { join } from "node:path";
import { type Entries, parseKubeconfig, resolveContext } from "../kube/kubeconfig/kubeconfig.ts";
import type { HomeKubeconfig } from "../kube/kubeconfig/home.ts";
import { canonicalJson } from "../model/hash.ts";
import { ifExists, writeAtomically } from "../system/files.ts";

export interface Snapshot {
  entries: Entries;
  /** Differs after any write, even of the same bytes. */
  version: string;
}

/** What the same script gave for the same cluster before. */
export interface CachedContext {
  context: string;
  server: string;
}

export async function snapshot(home: HomeKubeconfig): Promise<Snapshot> {
  return {
    entries: parseKubeconfig(await home.read(), home.path),
    version: await fileVersion(home),
  };
}

export async function fileVersion(home: HomeKubeconfig): Promise<string> {
  const info = await Deno.stat(home.path).catch(() => undefined);
  return [info?.ino, info?.size, info?.mtime?.getTime(), info?.ctime?.getTime()].join();
}

export interface ContextHints {
  cluster: string;
  /** Clusters whose scripts ran meanwhile. A `create` may write to the file too. */
  others?: readonly string[];
  cached?: CachedContext;
}

export function writtenContext(
  before: Snapshot,
  after: Snapshot,
  { cluster, others = [], cached }: ContextHints,
): string | undefined {
  const resolved = ({ entries }: Snapshot, name: string) => resolveContext(entries, name);
  const ownerOf = (name: string) => longestMentioned(name, [cluster, ...others]);
  const names = [...after.entries.context.keys()]
    .filter((name) => resolved(after, name) && (ownerOf(name) ?? cluster) === cluster);
  const madeCurrent = (name: string): boolean =>
    name === after.entries.current && name !== before.entries.current;
  const touched = names.filter((name) =>
    madeCurrent(name) ||
    canonicalJson(resolved(before, name)) !== canonicalJson(resolved(after, name))
  );
  const isKnown = (name: string): boolean =>
    name === cached?.context && resolved(after, name)?.cluster.server === cached.server;
  if (touched.length > 0) {
    return only(touched) ?? touched.find(isKnown) ?? only(touched.filter(ownerOf)) ??
      (others.length === 0 ? touched.find(madeCurrent) : undefined);
  }
  // Tools that find their entry up to date write the same bytes, or nothing at all.
  if (names.some(isKnown) || after.version === before.version) return names.find(isKnown);
  return only(names.filter((name) => isNamedFor(name, cluster)));
}

/** Exactly, or as providers do: `k3d-dev`, `gke_project_zone_dev`, `…:cluster/dev`, `admin@dev`. */
function isNamedFor(context: string, cluster: string): boolean {
  const prefix = context.slice(0, -cluster.length);
  return context.endsWith(cluster) && /^$|^(kind|k3d)-$|[_/@:]$/.test(prefix);
}

function longestMentioned(context: string, clusters: string[]): string | undefined {
  const words = (text: string): string => ` ${text.split(/[^a-z\d]+/i).join(" ")} `;
  return clusters.filter((cluster) => words(context).includes(words(cluster)))
    .sort((a, b) => b.length - a.length)[0];
}

function only<T>(items: T[]): T | undefined {
  return items.length === 1 ? items[0] : undefined;
}

/** One `CachedContext`, in a file under `HYVE_HOME`. */
export class ContextCache {
  readonly #path: string | undefined;

  constructor(hyveHome: string | undefined, key: string) {
    this.#path = hyveHome && join(hyveHome, "auth", key);
  }

  async read(): Promise<CachedContext | undefined> {
    const text = this.#path && await ifExists(Deno.readTextFile(this.#path));
    const [context, server] = text?.split("\n") ?? [];
    return context && server ? { context, server } : undefined;
  }

  async write({ context, server }: CachedContext): Promise<void> {
    if (this.#path) await writeAtomically(this.#path, `${context}\n${server}\n`, { mode: 0o600 });
  }
}
