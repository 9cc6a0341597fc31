/**
 * Everything here appears by one rename and is never changed afterwards, so runs share it without
 * a lock, and a killed run leaves nothing half made.
 *
 * - `commits/<repository>/<commit>`: a whole checkout.
 * - `locked/<pin>/<time>-<random>`: a copy of one locked file or directory. When a copy is found
 *   edited, a newer one is put beside it, since a script may still be running in the old.
 */
import { dirname, join } from "node:path";
import { sha256 } from "../model/hash.ts";
import {
  exists,
  ifExists,
  makePrivateDirectory,
  type TemporaryDirectory,
  temporaryDirectory,
} from "../system/files.ts";
import type { GitSource } from "./address.ts";

const DAY_MS = 86_400_000;
const KEEP_UNUSED_CHECKOUT_MS = 7 * DAY_MS;
const KEEP_REPLACED_COPY_MS = DAY_MS;

/** What tells one locked content from another. The digest alone leaves out file modes. */
export interface Content {
  commit?: string;
  sha256: string;
}

export class Cache {
  readonly #top: string;

  constructor(cacheDirectory: string) {
    this.#top = join(cacheDirectory, "sources");
  }

  /** On the cache's own file system, so that what is made in it can be renamed into place. */
  async scratch(): Promise<TemporaryDirectory> {
    await makePrivateDirectory(join(this.#top, "scratch"));
    return temporaryDirectory(join(this.#top, "scratch"));
  }

  async findCheckout(source: GitSource, commit: string): Promise<string | undefined> {
    const path = join(this.#checkouts(source), commit);
    const now = new Date();
    await Deno.utime(path, now, now).catch(() => {}); // A read-only cache still serves.
    return await exists(path) ? path : undefined;
  }

  async addCheckout(source: GitSource, commit: string, draft: string): Promise<string> {
    const path = join(this.#checkouts(source), commit);
    await makePrivateDirectory(dirname(path));
    await Deno.rename(draft, path).catch(async (error: unknown) => {
      if (!await exists(path)) throw error; // Otherwise another run was quicker.
    });
    for (const other of await list(dirname(path))) {
      const used = (await ifExists(Deno.stat(other)))?.mtime?.getTime() ?? Date.now();
      if (other !== path && Date.now() - used > KEEP_UNUSED_CHECKOUT_MS) await this.#discard(other);
    }
    return path;
  }

  /** The newest copy, which the caller must verify. */
  async findCopy(source: GitSource, content: Content): Promise<string | undefined> {
    return (await list(this.#copies(source, content))).at(-1);
  }

  async addCopy(source: GitSource, content: Content, draft: string): Promise<string> {
    const directory = this.#copies(source, content);
    await makePrivateDirectory(directory);
    const older = await list(directory);
    const madeAt = (copy = ""): number => parseInt(copy.slice(directory.length + 1)) || 0;
    const time = Math.max(Date.now(), madeAt(older.at(-1)) + 1);
    const path = join(directory, `${time}-${crypto.randomUUID().slice(0, 8)}`);
    await Deno.rename(draft, path);
    for (const [index, successor] of older.slice(1).entries()) {
      if (time - madeAt(successor) > KEEP_REPLACED_COPY_MS) await this.#discard(older[index]!);
    }
    return path;
  }

  #checkouts({ repository }: GitSource): string {
    return join(this.#top, "commits", directoryName(repository));
  }

  #copies({ repository, path }: GitSource, { commit, sha256 }: Content): string {
    return join(this.#top, "locked", directoryName(repository, path, commit ?? "", sha256));
  }

  async #discard(path: string): Promise<void> {
    await using bin = await this.scratch();
    await ifExists(Deno.rename(path, join(bin.path, "old")));
  }
}

function directoryName(...parts: string[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 24);
}

async function list(directory: string): Promise<string[]> {
  const entries = await ifExists(Array.fromAsync(Deno.readDir(directory))) ?? [];
  return entries.map(({ name }) => join(directory, name)).sort();
}
