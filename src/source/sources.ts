import { join, relative, resolve } from "node:path";
import { readText } from "../input/text.ts";
import type { DriverReference } from "../model/cluster.ts";
import { HyveError } from "../model/errors.ts";
import type { SourceFile } from "../plugin/mod.ts";
import { ifExists } from "../system/files.ts";
import { formatSource, isLocal, parseGitSource, refuseLocal } from "./address.ts";
import type { Locking } from "./locking.ts";
import { pluginEntry, remotePluginEntry } from "./plugin_entry.ts";
import type { RemoteOptions, Remotes } from "./remote.ts";
import {
  moduleTarget,
  type PinStore,
  pluginTarget,
  type Target,
  type WorkflowSource,
  workflowTarget,
} from "./targets.ts";

export interface SourceOptions extends RemoteOptions {
  /** The repository. Without one, as in cluster mode, local paths are refused. */
  root: string | undefined;
}

/**
 * Turns source strings into files, for one run: what a version means is looked up once. A remote
 * module, workflow or plugin is verified against its pin in `pins`, which by default is hyve.lock.
 */
export interface Sources {
  /** A module's directory. */
  module(driver: DriverReference, pins?: PinStore): Promise<string>;
  workflow(entry: WorkflowSource, pins?: PinStore): Promise<SourceFile>;
  /** The path of a plugin's entry file. */
  plugin(name: string, pins?: PinStore): Promise<string>;
  /** Never locked. With no version, a remote one follows the default branch. */
  file(source: string): Promise<SourceFile>;
  directory(source: string): Promise<string>;
  locking(): Promise<Locking>;
}

/** Git, semver and the lock are loaded at the first remote source, which most runs never meet. */
export function createSources(options: SourceOptions): Sources {
  let loaded: Promise<Remotes> | undefined;
  const remotes = (): Promise<Remotes> =>
    loaded ??= import("./remote.ts").then(({ Remotes }) => new Remotes(options));
  const root = (source: string): string => options.root ?? refuseLocal(source);
  const locking = async (): Promise<Locking> => {
    const { Locking } = await import("./locking.ts");
    return new Locking({ ...options, root: root("hyve.lock") }, await remotes());
  };
  const fetch = async (target: Target, pins?: PinStore): Promise<string> =>
    await (await remotes()).fetch(target, pins ?? await locking());
  const localFile = (source: string, path = ""): Promise<SourceFile> => {
    const file = join(resolve(root(source), source), path);
    const inside = relative(root(source), file);
    return read(file, inside.startsWith("../") ? join(source, path) : inside);
  };

  return {
    locking,
    async module(driver, pins) {
      const target = moduleTarget(driver);
      if (target) return await fetch(target, pins);
      return await localDirectory(root(driver.source), driver.source, "module");
    },
    async workflow(entry, pins) {
      const target = workflowTarget(entry);
      if (!target) return await localFile(entry.source, entry.path);
      return await read(await fetch(target, pins), formatSource(target.source));
    },
    async plugin(name, pins) {
      const target = pluginTarget(name);
      if (!target) return await pluginEntry(resolve(root(name), name));
      return await remotePluginEntry(await fetch(target, pins), target.source);
    },
    async file(source) {
      if (isLocal(source)) return await localFile(source);
      const remote = parseGitSource(source);
      if (remote.path === "") {
        throw new HyveError(`The source "${source}" names no file`, {
          hint: `Write host/org/repo//path/to/file, or a local path that starts with "./".`,
        });
      }
      return await read(await (await remotes()).current(remote, "file"), source);
    },
    async directory(source) {
      if (isLocal(source)) return await localDirectory(root(source), source, "directory");
      return await (await remotes()).current(parseGitSource(source), "directory");
    },
  };
}

async function read(path: string, origin: string): Promise<SourceFile> {
  return { text: await readText(path, origin), origin };
}

async function localDirectory(root: string, source: string, what: string): Promise<string> {
  const path = resolve(root, source);
  const info = await ifExists(Deno.stat(path));
  if (info?.isDirectory) return path;
  const cause = info ? "is not a directory" : "does not exist";
  throw new HyveError(`Cannot find the ${what} "${source}": ${path} ${cause}`, {
    hint: "A local path starts from the repository's root.",
  });
}
