import { join } from "node:path";
import type { Variables } from "../../model/config.ts";
import { HyveError } from "../../model/errors.ts";
import type { Emit } from "../../report/events.ts";
import { ifExists, systemReason, writeAtomically } from "../../system/files.ts";
import { lock } from "../../system/lock.ts";

/** `~/.kube/config`, which Hyve shares with the user, their tools and its own other runs. */
export class HomeKubeconfig {
  readonly path: string;
  readonly #home: string;

  constructor(variables: Variables) {
    this.#home = variables.HOME || "/";
    this.path = join(this.#home, ".kube", "config");
  }

  /** Empty when there is no file. */
  async read(): Promise<string> {
    try {
      return await ifExists(Deno.readTextFile(this.path)) ?? "";
    } catch (error) {
      throw new HyveError(`Cannot read ${this.path}: ${systemReason(error)}`);
    }
  }

  /** Writes only if `change` changes something. The caller holds the lock. */
  async update(change: (text: string) => string): Promise<void> {
    const before = await this.read();
    const after = change(before);
    if (after !== before) await writeAtomically(this.path, after, { mode: 0o600 });
  }

  /**
   * Excludes every other Hyve of this user, whatever its `HYVE_HOME`. The lock is on the home
   * directory itself, so it needs no write and cannot go stale. `config.lock` will not do: kubectl
   * fails while that exists, and an auth script may run kubectl under this lock.
   */
  async lock(signal: AbortSignal, emit: Emit): Promise<Disposable> {
    const message = `Waiting for another auth to finish with ${this.path}`;
    const onWait = (): void => emit({ type: "progress", message });
    try {
      await Deno.stat(this.#home); // If it is missing, lock() would put a file in its place.
      return await lock(this.#home, { signal, onWait, quietMs: 5000 });
    } catch {
      signal.throwIfAborted();
      return new DisposableStack(); // No home, or one on NFS. The atomic rename must suffice.
    }
  }
}
