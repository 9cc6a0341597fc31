import pLimit from "p-limit";
import { formatDuration } from "../../model/duration.ts";
import { HyveError, Interrupted, type Problem, problemOf } from "../../model/errors.ts";
import type { StateLock } from "../handle.ts";
import type { Branch, Contents } from "./branches.ts";
import type { Header } from "./record.ts";

/** How long a save waits for a remote that does not answer. A renewal waits until the lock ends. */
const SAVE_RETRY_MS = 15_000;
/** So that two renewals in a row may be late. */
const RENEWALS_PER_TTL = 3;

export interface LeaseOptions {
  cluster: string;
  /** As it was read. */
  branch: Branch;
  holder: string;
  ttlMs: number;
  /** The run's own. After it, nothing is retried. */
  signal: AbortSignal;
  /** Called before the lock is taken. It may refuse, and gives what to record with the lock. */
  prepare(): Promise<Partial<Contents>>;
  /** Record what `prepare` gives at the end, even if the lock was never needed. */
  alwaysRecord: boolean;
  /** Gives the branch as it then is, or nothing if someone else has moved it. */
  push(
    from: Branch,
    contents: Contents,
    message: string,
    mayRetry: () => boolean,
  ): Promise<Branch | undefined>;
  warn(problem: Problem): void;
}

/** Throws if a run holds the branch's lock. */
export function refuseIfLocked(cluster: string, { lock }: Header): void {
  const leftMs = lock ? Date.parse(lock.expiresAt) - Date.now() : 0;
  if (!lock || leftMs <= 0) return;
  throw new HyveError(`Another run holds the lock on cluster "${cluster}": ${lock.holder}`, {
    code: "locked",
    hint: `Wait for it with --lock-timeout. If that run is dead, its lock expires in ` +
      `${formatDuration(leftMs)}, or at once with "hyve state unlock ${cluster}".`,
  });
}

/**
 * One run's lock on one branch. It is taken by the first write, and every write is a
 * compare-and-swap on the commit before. After one that fails, there is no further write.
 */
export class Lease implements StateLock {
  readonly #lost = new AbortController();
  readonly lost: AbortSignal = this.#lost.signal;
  readonly #id = crypto.randomUUID();
  readonly #inOrder = pLimit(1);
  #branch: Branch;
  /** By the wall clock, which goes on while the machine sleeps. Set once the lock is taken. */
  #expiresAt: number | undefined;
  #timers: ReturnType<typeof setTimeout>[] = [];
  #failure: unknown;
  /** The branch may be someone else's now, so not even its lock is ours to remove. */
  #evicted = false;
  #closing = false;

  constructor(private readonly options: LeaseOptions) {
    this.#branch = options.branch;
  }

  get branch(): Branch {
    return this.#branch;
  }

  get isOpen(): boolean {
    return !this.#closing;
  }

  claim(): Promise<void> {
    return this.#inOrder(async () => {
      this.#requireUsable();
      if (this.#expiresAt === undefined) await this.#write({}, "Lock", SAVE_RETRY_MS);
    });
  }

  save(change: Partial<Contents>, message: string): Promise<void> {
    return this.#inOrder(() => {
      this.#requireUsable();
      return this.#write(change, message, SAVE_RETRY_MS);
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#closing = true;
    return this.#inOrder(async () => {
      const { cluster, alwaysRecord, prepare, push, warn } = this.options;
      this.#checkExpiry();
      this.#timers.forEach(clearTimeout);
      const isHeld = this.#expiresAt !== undefined;
      if (this.#evicted || !(isHeld || (alwaysRecord && !this.#failure))) return;
      const deadline = Date.now() + (this.#failure ? 0 : SAVE_RETRY_MS);
      try {
        const contents = { ...this.#branch, ...isHeld ? {} : await prepare() };
        const header = { ...contents.header, lock: undefined };
        const message = isHeld ? "Unlock" : "Record the commit";
        await push(this.#branch, { ...contents, header }, message, this.#until(deadline));
      } catch (error) {
        const hint = `A lock expires by itself, or at once with "hyve state unlock ${cluster}".`;
        warn({ ...problemOf(error), ...isHeld && { hint } });
      }
    });
  }

  async #write(change: Partial<Contents>, message: string, retryMs: number): Promise<void> {
    const { cluster, holder, ttlMs, prepare, push } = this.options;
    const isHeld = this.#expiresAt !== undefined;
    try {
      const contents = { ...this.#branch, ...isHeld ? {} : await prepare(), ...change };
      const expiresAt = Date.now() + ttlMs;
      const lock = { id: this.#id, holder, expiresAt: new Date(expiresAt).toISOString() };
      const until = this.#until(Math.min(Date.now() + retryMs, this.#expiresAt ?? Infinity));
      const mayRetry = (): boolean => until() && !this.#closing;
      const header = { ...contents.header, lock };
      const pushed = await push(this.#branch, { ...contents, header }, message, mayRetry);
      if (!pushed) {
        if (isHeld) throw this.#evict("it was broken, or another run has taken it");
        throw new HyveError(`Another run has taken cluster "${cluster}" since its state was read`, {
          code: "locked",
          hint: "Nothing was changed. Run again, or wait for it with --lock-timeout.",
        });
      }
      this.#branch = pushed;
      this.#hold(expiresAt);
    } catch (error) {
      this.#failure ??= error;
      if (isHeld) this.#lost.abort(new Interrupted({ ...problemOf(error), code: "lock-lost" }));
      throw isHeld ? this.lost.reason : error;
    }
  }

  #renew(): Promise<void> {
    return this.#inOrder(() => {
      this.#requireUsable();
      return this.#write({}, "Renew the lock", Infinity);
    });
  }

  #hold(expiresAt: number): void {
    this.#expiresAt = expiresAt;
    this.#timers.forEach(clearTimeout);
    // A renewal that fails aborts `lost`, which is how the run hears of it.
    const renew = (): void => {
      if (!this.#closing) this.#renew().catch(() => {});
    };
    this.#timers = [
      setTimeout(renew, this.options.ttlMs / RENEWALS_PER_TTL),
      setTimeout(() => this.#evict("it expired"), expiresAt - Date.now()),
    ];
  }

  #until(deadline: number): () => boolean {
    return () => Date.now() < deadline && !this.options.signal.aborted;
  }

  #checkExpiry(): void {
    if (Date.now() >= (this.#expiresAt ?? Infinity)) this.#evict("it expired");
  }

  #requireUsable(): void {
    this.#checkExpiry();
    this.lost.throwIfAborted();
    if (this.#failure) throw this.#failure;
  }

  #evict(why: string): unknown {
    this.#evicted = true;
    this.#lost.abort(
      new Interrupted({
        code: "lock-lost",
        message: `This run has lost its lock on cluster "${this.options.cluster}": ${why}`,
        hint: "It has stopped working on the cluster. The next run finishes the work.",
      }),
    );
    return this.lost.reason;
  }
}
