import pLimit from "p-limit";
import { fromGoState } from "../model/go_state.ts";
import { canonicalJson } from "../model/hash.ts";
import { type ClusterState, emptyState } from "../model/state.ts";
import type { OpenOptions, StateHandle, StateStore } from "../reconcile/ports.ts";

/** A place where states are kept. Only `stateStore` calls the methods that write. */
export interface StateBackend {
  /** Every cluster that has a stored state. */
  names(): Promise<string[]>;
  /** `undefined` only if none is stored. A damaged state, or one of a later version, rejects. */
  load(name: string): Promise<ClusterState | undefined>;
  /** Excludes other runs from this cluster, or rejects with the code `locked`, naming the holder. */
  lock(name: string, options?: OpenOptions): Promise<StateLock>;
  /** Atomic and durable. Two saves of one cluster never overlap. */
  save(name: string, state: ClusterState): Promise<void>;
  /** Copies the stored state somewhere safe, and says where. */
  archive(name: string): Promise<string | undefined>;
  remove(name: string): Promise<void>;
}

export interface StateLock extends AsyncDisposable {
  /** Set if the place cannot be written to. Nothing is locked then, so nothing may be saved. */
  unwritable?: Error;
  /** For a lock that can expire or be broken. */
  lost?: AbortSignal;
  /** For a lock that is taken only when it is first needed. A save takes it too. */
  claim?(): Promise<void>;
}

export function stateStore(backend: StateBackend): StateStore {
  const load = async (name: string, fallback?: ClusterState): Promise<ClusterState> =>
    fromGoState(await backend.load(name) ?? fallback ?? emptyState());
  return {
    names: () => backend.names(),
    load,
    async open(name, fallback, options): Promise<StateHandle> {
      await using opened = new AsyncDisposableStack();
      const lock = opened.use(await backend.lock(name, options));
      const handle = new LockedState(backend, name, lock, await load(name, fallback));
      opened.move();
      return handle;
    },
  };
}

class LockedState implements StateHandle {
  readonly lost: AbortSignal;
  #current: ClusterState;
  #stored: ClusterState;
  #released = false;
  readonly #inOrder = pLimit(1);

  constructor(
    private readonly backend: StateBackend,
    private readonly name: string,
    private readonly lock: StateLock,
    loaded: ClusterState,
  ) {
    this.#current = this.#stored = loaded;
    this.lost = lock.lost ?? new AbortController().signal;
  }

  get current(): ClusterState {
    return this.#current;
  }

  async claim(): Promise<void> {
    this.#requireLock();
    await this.lock.claim?.();
  }

  async update(change: (state: ClusterState) => ClusterState, { defer = false } = {}) {
    this.#current = change(this.#current);
    if (!defer) await this.flush();
  }

  flush(): Promise<void> {
    return this.#inOrder(async () => {
      const state = this.#current;
      if (isSameState(state, this.#stored)) return;
      this.#requireLock();
      await this.backend.save(this.name, state);
      this.#stored = state;
    });
  }

  archive(): Promise<string | undefined> {
    return this.#inOrder(() => this.backend.archive(this.name));
  }

  remove(): Promise<void> {
    return this.#inOrder(() => {
      this.#requireLock();
      return this.backend.remove(this.name);
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#inOrder(async () => {
      if (this.#released) return;
      this.#released = true;
      await this.lock[Symbol.asyncDispose]();
    });
  }

  #requireLock(): void {
    if (this.lock.unwritable) throw this.lock.unwritable;
    if (this.#released) throw new Error(`The state of "${this.name}" is no longer locked`);
  }
}

/** Inventories are large and rarely change, so they are compared by identity. */
function isSameState(one: ClusterState, other: ClusterState): boolean {
  const rest = (state: ClusterState): string =>
    canonicalJson({ ...state, appliedResources: Object.keys(state.appliedResources) });
  return rest(one) === rest(other) &&
    Object.entries(one.appliedResources).every(([name, resource]) =>
      resource === other.appliedResources[name]
    );
}
