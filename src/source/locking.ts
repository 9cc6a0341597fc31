/** What commands do with hyve.lock, and how a source is pinned where there is no lock file. */
import { basename, join } from "node:path";
import * as z from "zod";
import { parseDocument } from "../input/document.ts";
import { readText } from "../input/text.ts";
import type { DriverReference } from "../model/cluster.ts";
import { HyveError } from "../model/errors.ts";
import { sameHash } from "../model/hash.ts";
import type { SourceFile } from "../plugin/mod.ts";
import { formatSource, isLocal, parseGitSource, refuseLocal } from "./address.ts";
import { findEntry, type LockEntry, readLock } from "./lock_file.ts";
import { remotePluginEntry } from "./plugin_entry.ts";
import {
  type Fetched,
  IntegrityError,
  type Pin,
  refOf,
  type RemoteOptions,
  Remotes,
} from "./remote.ts";
import {
  coverage,
  lockCommand,
  moduleTarget,
  pluginTarget,
  type Section,
  type Target,
  updateCommand,
  type WorkflowSource,
  workflowTarget,
} from "./targets.ts";

export { moduleTarget, pluginTarget, workflowTarget };
export type { Fetched, Pin, RemoteOptions, Section, Target };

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
export class Locking {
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
  async require(target: Target): Promise<LockEntry> {
    const [, entry] = await this.#find(target) ?? [];
    if (entry) return entry;
    throw new HyveError(`The ${noun(target)} ${formatSource(target.source)} is not in hyve.lock`, {
      hint: `Lock it with: ${lockCommand(target)}`,
    });
  }

  /** Offline. The verified path of a locked target, if the cache has it. */
  async cached(target: Target): Promise<string | undefined> {
    return await this.remotes.verifiedCopy(coverage(target)[0], await this.require(target));
  }

  /** The path of a locked target, fetched if need be. Its digest is checked at every call. */
  async verify(target: Target): Promise<string> {
    const entry = await this.require(target);
    try {
      return await this.remotes.pinned(...coverage(target), entry);
    } catch (error) {
      if (!(error instanceof IntegrityError)) throw error;
      throw new IntegrityError(error.message, {
        hint: `Nothing of it was run. If you trust the change, run: ${updateCommand(target)}`,
      });
    }
  }

  /** Locks a target that is new, and fetches and verifies one that is not. */
  async install(target: Target): Promise<LockResult> {
    const found = await this.#find(target);
    if (!found) return this.update(target);
    await this.verify(target);
    return { ...describe(...found), outcome: "unchanged" };
  }

  /** Resolves the version afresh, and locks what it now gives. */
  async update(target: Target): Promise<LockResult> {
    const { path, ...pin } = await this.remotes.pin(...coverage(target));
    const [key = target.key, old] = await this.#find(target) ?? [];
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

  async #find(target: Target): Promise<[string, LockEntry] | undefined> {
    return findEntry(await readLock(this.files.root), target);
  }
}

/** The target of a key that `list` gave. */
export function lockedTarget(section: Section, key: string): Target {
  return { section, key, source: parseGitSource(key) };
}

/** Without a lock file: a module's directory, at `pin` or else as it is now. Record the result. */
export async function fetchModule(
  options: RemoteOptions,
  driver: DriverReference,
  pin?: Pin,
): Promise<Fetched> {
  return await fetchTarget(options, moduleTarget(driver) ?? refuseLocal(driver.source), pin);
}

/** As `fetchModule`, for a workflow's file. */
export async function fetchWorkflow(
  options: RemoteOptions,
  entry: WorkflowSource,
  pin?: Pin,
): Promise<Fetched & SourceFile> {
  const target = workflowTarget(entry) ?? refuseLocal(entry.source);
  const fetched = await fetchTarget(options, target, pin);
  const origin = formatSource(target.source);
  return { ...fetched, origin, text: await readText(fetched.path, origin) };
}

/** As `fetchModule`, for the file that `loadPlugins` imports. */
export async function fetchPlugin(
  options: RemoteOptions,
  name: string,
  pin?: Pin,
): Promise<Fetched> {
  const target = pluginTarget(name) ?? refuseLocal(name);
  const fetched = await fetchTarget(options, target, pin);
  return { ...fetched, path: await remotePluginEntry(fetched.path, target.source) };
}

async function fetchTarget(
  options: RemoteOptions,
  target: Target,
  pin: Pin | undefined,
): Promise<Fetched> {
  const remotes = new Remotes(options);
  const covered = coverage(target);
  if (pin) return { ...pin, path: await remotes.pinned(...covered, pin) };
  return await remotes.pin(...covered);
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
