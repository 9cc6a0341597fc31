import { dirname, join, relative, resolve } from "node:path";

/** Hyve's own files, which only a person changes. */
const DEFINITION =
  /^(?:hyve\.(?:yaml|lock|env)|\.env|(?:clusters|profiles|workflows|resources)\/.*\.ya?ml)$/;
/** Tools read these on our behalf, as with the bases of a kustomization. */
const CONFIGURATION = /\.(?:ya?ml|env)$/;
const SCRATCH = /(?:\.state\.yaml|\.tmp|\.log|\.sw[a-p]|~|^nohup\.out)$|^\.?#/;
const SKIPPED_DIRECTORY = /^(?:\..*|node_modules|cluster-state)$/;

/** What tells one version of a file from another, by absolute path. */
type Versions = Map<string, string>;

/**
 * Notices changes to the files that a run depends on. It compares listings, where the system's
 * notifications would miss network mounts and a root that is swapped by a symlink, and could not
 * say exactly which changes fell within a run.
 */
export class Watcher {
  #versions: Versions = new Map();
  /** What runs have asked to read, here or outside the repository. */
  readonly #files = new Set<string>();
  readonly #directories = new Set<string>();
  readonly #readLately = new Set<string>();
  #writtenInLastRun = new Set<string>();
  /** How many checks are under way beside the runs, and whether one has ended since the last look. */
  readonly #checks = { running: 0, ended: false };

  /** `home` is never looked at, even when it is inside `root`. */
  constructor(private readonly root: string, private readonly home: string) {}

  /** Whether anything has changed since the last look. */
  async poll(): Promise<boolean> {
    const { ended } = this.#checks;
    this.#checks.ended = false;
    const changes = await this.#changes();
    const checking = ended || this.#checks.ended || this.#checks.running > 0;
    return changes.some((path) => !checking || !this.#isProduct(path));
  }

  /** Makes a check beside the runs. What its scripts write as they do in a run is no change. */
  async duringCheck(check: () => Promise<void>): Promise<void> {
    this.#checks.running++;
    try {
      await check();
    } finally {
      this.#checks.running--;
      this.#checks.ended = true;
    }
  }

  /**
   * Whether someone else changed a file while a run went on. A file that the run read counts. Any
   * other may be a script's product, and is taken for one if its directory saw the same in
   * the run before.
   */
  async pollAfterRun(): Promise<boolean> {
    const changes = await this.#changes();
    const changed = changes.some((path) => !this.#isProduct(path));
    this.#writtenInLastRun = new Set(changes.filter((path) => !this.#isInput(path)).map(dirname));
    return changed;
  }

  /** After a run of the whole repository: stops looking for what is gone and was not asked for again. */
  async forgetUnused(): Promise<void> {
    for (const known of [this.#files, this.#directories]) {
      for (const path of known.difference(this.#readLately)) {
        await Deno.stat(path).catch(() => known.delete(path));
      }
    }
    this.#readLately.clear();
  }

  /** Call it before the file is read. */
  async reads(what: "file" | "directory", source: string): Promise<void> {
    const path = resolve(this.root, source);
    const known = what === "file" ? this.#files : this.#directories;
    this.#readLately.add(path);
    if (known.has(path)) return;
    known.add(path);
    const found: Versions = new Map();
    await (what === "file" ? noteVersion(path, found) : this.#walk(path, found, () => true));
    for (const [file, version] of found) {
      this.#versions.set(file, this.#versions.get(file) ?? version);
    }
  }

  /** Runs our own edit of a file, which then is no change, unless someone else's came first. */
  async writes(file: string, write: () => Promise<void>): Promise<void> {
    const path = resolve(this.root, file);
    const found: Versions = new Map();
    await noteVersion(path, found);
    const untouched = found.get(path) === this.#versions.get(path);
    await write();
    if (!untouched) return;
    this.#versions.delete(path);
    await noteVersion(path, this.#versions);
  }

  #isProduct(path: string): boolean {
    return !this.#isInput(path) && this.#writtenInLastRun.has(dirname(path));
  }

  #isInput(path: string): boolean {
    return this.#files.has(path) || DEFINITION.test(relative(this.root, path));
  }

  async #changes(): Promise<string[]> {
    const [before, now] = [this.#versions, new Map() as Versions];
    await this.#walk(this.root, now, (path) => CONFIGURATION.test(path) || this.#isInput(path));
    for (const directory of this.#directories) await this.#walk(directory, now, () => true);
    await Promise.all([...this.#files].map((path) => noteVersion(path, now)));
    this.#versions = now;
    const paths = new Set([...before.keys(), ...now.keys()]);
    return [...paths].filter((path) => before.get(path) !== now.get(path));
  }

  async #walk(
    directory: string,
    found: Versions,
    matters: (path: string) => boolean,
    visited = new Set<string>(),
  ): Promise<void> {
    // What cannot be read counts as absent here; the run will say what is wrong with it.
    const real = await Deno.realPath(directory).catch(() => undefined);
    if (real === undefined || real === this.home || visited.has(real)) return;
    visited.add(real);
    const entries = await Array.fromAsync(Deno.readDir(directory)).catch(() => []);
    const reading: Promise<void>[] = [];
    // In order, so that a directory with two names is always found under the same one.
    for (const { name, isFile } of entries.sort((a, b) => a.name < b.name ? -1 : 1)) {
      const path = join(directory, name);
      if (SCRATCH.test(name)) continue;
      if (matters(path)) reading.push(noteVersion(path, found));
      if (!isFile && !SKIPPED_DIRECTORY.test(name)) await this.#walk(path, found, matters, visited);
    }
    await Promise.all(reading);
  }
}

async function noteVersion(path: string, found: Versions): Promise<void> {
  const info = await Deno.stat(path).catch(() => undefined);
  if (!info?.isFile) return;
  found.set(path, [info.ino, info.size, info.mtime?.getTime(), info.ctime?.getTime()].join());
}
