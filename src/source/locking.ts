import { basename, join } from "node:path";
import * as z from "zod";
import { parseDocument } from "../input/document.ts";
import { readText } from "../input/text.ts";
import { HyveError } from "../model/errors.ts";
import { sameHash } from "../model/hash.ts";
import { formatSource, isLocal } from "./address.ts";
import { findEntry, type LockEntry, readLock } from "./lock_file.ts";
import { refOf, type Remotes } from "./remote.ts";
import {
  coverage,
  lockCommand,
  type PinStore,
  type Section,
  type Target,
  updateCommand,
  type WorkflowSource,
  workflowTarget,
} from "./targets.ts";

/** An entry of hyve.lock, as commands report it. */
export interface Locked {
  key: string;
  /** A workflow's `metadata.name`. */
  name?: string;
  /** The tag, branch or commit that the version resolved to. */
  ref?: string;
  commit?: string;
  sha256: string;
}

export interface LockResult extends Locked {
  outcome: "added" | "updated" | "unchanged";
}

const YAML_FILE = /\.ya?ml$/;
const namedSchema = z.looseObject({ metadata: z.looseObject({ name: z.string() }) });

/** One repository's hyve.lock. `sources.locking()` gives it. */
export class Locking implements PinStore {
  constructor(
    private readonly files: { root: string; cacheDirectory: string },
    private readonly remotes: Remotes,
  ) {}

  /** Offline. Local modules, which old lock files list, are left out. */
  async list(section: Section): Promise<Locked[]> {
    return Object.entries((await readLock(this.files.root))[section])
      .filter(([key, entry]) => entry.sha256 !== "" && !isLocal(key))
      .map(([key, entry]) => describe(key, entry));
  }

  /** Offline. Rejects, with the command that locks it, unless the target is locked. */
  async find(target: Target): Promise<LockEntry> {
    const [, entry] = await this.#entry(target) ?? [];
    if (entry) return entry;
    throw new HyveError(`The ${noun(target)} ${formatSource(target.source)} is not in hyve.lock`, {
      hint: `Lock it with: ${lockCommand(target)}`,
    });
  }

  /** Offline. The verified path of a locked target, if the cache has it. */
  async cached(target: Target): Promise<string | undefined> {
    return await this.remotes.verifiedCopy(coverage(target)[0], await this.find(target));
  }

  /** The path of a locked target, fetched if need be. Its digest is checked at every call. */
  verify(target: Target): Promise<string> {
    return this.remotes.fetch(target, this);
  }

  howToUpdate(target: Target): string {
    return `run: ${updateCommand(target)}`;
  }

  /** Locks a target that is new, and fetches and verifies one that is not. */
  async install(target: Target): Promise<LockResult> {
    const found = await this.#entry(target);
    if (!found) return this.update(target);
    await this.verify(target);
    return { ...describe(...found), outcome: "unchanged" };
  }

  /** Resolves the version afresh, and locks what it now gives. */
  async update(target: Target): Promise<LockResult> {
    const { path, ...pin } = await this.remotes.pin(...coverage(target));
    const [key = target.key, old] = await this.#entry(target) ?? [];
    const entry = { ...await identify(target, path), ...pin };
    const same = old && sameHash(old.sha256, pin.sha256) && old.commit === pin.commit &&
      old.resolved === pin.resolved;
    if (!same) await this.#edit(target.section, key, entry);
    return { ...describe(key, entry), outcome: same ? "unchanged" : old ? "updated" : "added" };
  }

  /** Gives false if there was no such entry. */
  async remove(section: Section, key: string): Promise<boolean> {
    if (!Object.hasOwn((await readLock(this.files.root))[section], key)) return false;
    await this.#edit(section, key);
    return true;
  }

  /** The workflows that a source names: itself, or for a directory, each YAML file in it. */
  async workflows(entry: WorkflowSource): Promise<Target[]> {
    const target = workflowTarget(entry);
    if (!target || YAML_FILE.test(target.source.path)) return target ? [target] : [];
    const { source } = target;
    const newest = { ...source, version: source.version ?? "latest" };
    const files = await Array.fromAsync(
      Deno.readDir(await this.remotes.current(newest, "directory")),
    );
    const names = files.map(({ name }) => name).filter((name) => YAML_FILE.test(name)).sort();
    if (names.length === 0) throw new HyveError(`${formatSource(source)} holds no YAML file`);
    return names.map((name) => workflowTarget({ ...entry, path: join(source.path, name) })!);
  }

  /** The editor's library is slow to load, and a reconcile never needs it. */
  async #edit(section: Section, key: string, fields?: Record<string, string>): Promise<void> {
    const { editLock } = await import("./lock_editor.ts");
    await editLock(this.files, section, key, fields);
  }

  async #entry(target: Target): Promise<[string, LockEntry] | undefined> {
    return findEntry(await readLock(this.files.root), target);
  }
}

/** The fields that say what an entry is. */
async function identify(target: Target, path: string): Promise<{ name?: string; source: string }> {
  const origin = formatSource(target.source);
  if (target.section !== "workflows") return { source: target.key };
  const source = formatSource({ ...target.source, version: undefined });
  const text = await readText(path, origin);
  try {
    return { name: parseDocument(text, origin, namedSchema).metadata.name, source };
  } catch {
    return { name: basename(target.source.path).replace(YAML_FILE, ""), source };
  }
}

function describe(key: string, { name, resolved = "", commit, sha256 }: LockEntry): Locked {
  const path = key.replace(/^.*?\/\/|@[^@]*$/g, "");
  return { key, name, ref: refOf(resolved, path), commit, sha256 };
}

function noun({ section }: Target): string {
  return section.slice(0, -1);
}
