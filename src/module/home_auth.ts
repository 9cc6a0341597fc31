/** Works out which context an auth script wrote to `~/.kube/config`, without ever guessing. */
import { join } from "node:path";
import { type Entries, parseKubeconfig, resolveContext } from "../kube/kubeconfig.ts";
import type { HomeKubeconfig } from "../kube/kubeconfig_home.ts";
import { canonicalJson } from "../model/hash.ts";
import { ifExists, writeAtomically } from "../system/files.ts";

export interface Snapshot {
  entries: Entries;
  /** Differs after any write, even of the same bytes. */
  stamp: string;
}

/** What the same script gave for the same cluster before. */
export interface Remembered {
  context: string;
  server: string;
}

export async function snapshot(home: HomeKubeconfig): Promise<Snapshot> {
  return { entries: parseKubeconfig(await home.read(), home.path), stamp: await stampOf(home) };
}

export async function stampOf(home: HomeKubeconfig): Promise<string> {
  const info = await Deno.stat(home.path).catch(() => undefined);
  return [info?.ino, info?.size, info?.mtime?.getTime(), info?.ctime?.getTime()].join();
}

export function writtenContext(
  before: Snapshot,
  after: Snapshot,
  cluster: string,
  remembered?: Remembered,
): string | undefined {
  const resolved = ({ entries }: Snapshot, name: string) => resolveContext(entries, name);
  const names = [...after.entries.context.keys()].filter((name) => resolved(after, name));
  const changed = names.filter((name) =>
    canonicalJson(resolved(before, name)) !== canonicalJson(resolved(after, name))
  );
  const current = names.find((name) => name === after.entries.current);
  if (current && current !== before.entries.current) return current;
  if (changed.length === 1) return changed[0];

  // Tools that find their entry up to date write the same bytes, or nothing at all.
  const candidates = changed.length > 0 ? changed : names;
  const known = candidates.find((name) =>
    name === remembered?.context && resolved(after, name)?.cluster.server === remembered.server
  );
  if (known || after.stamp === before.stamp) return known;
  if (candidates.includes(cluster)) return cluster;
  // As providers name them: `k3d-dev`, `gke_project_zone_dev`, `arn:…:cluster/dev`, `admin@dev`.
  const named = candidates.filter((name) =>
    name.endsWith(cluster) && /^(kind|k3d)-$|[_/@:]$/.test(name.slice(0, -cluster.length))
  );
  return named.length === 1 ? named[0] : undefined;
}

/** One `Remembered`, in a file under `HYVE_HOME`. */
export class ContextMemory {
  readonly #path: string | undefined;

  constructor(hyveHome: string | undefined, key: string) {
    this.#path = hyveHome && join(hyveHome, "auth", key);
  }

  async recall(): Promise<Remembered | undefined> {
    const text = this.#path && await ifExists(Deno.readTextFile(this.#path));
    const [context, server] = text?.split("\n") ?? [];
    return context && server ? { context, server } : undefined;
  }

  async remember({ context, server }: Remembered): Promise<void> {
    if (this.#path) await writeAtomically(this.#path, `${context}\n${server}\n`, { mode: 0o600 });
  }
}
