import pLimit from "p-limit";
import { hasErrorCode } from "../../model/errors.ts";
import type { RunOptions, Settings } from "../ports.ts";

const DEFAULT_CONCURRENCY = 8;

type Limiter = <T>(work: () => Promise<T>) => Promise<T>;

/** How much of a run may go on at once, and when it has failed too often to go on. */
export class Limits {
  /** For whole cycles. */
  readonly cycles: Limiter;
  /** Existing scripts may share temporary files, so they take turns unless the user says not to. */
  readonly scripts: Limiter;
  readonly #provisioning: Limiter;
  readonly #maxFailures: number;
  readonly #failed = new Set<string>();

  constructor({ concurrency, maxFailures }: RunOptions, settings: Settings) {
    const chosen = concurrency ?? settings.concurrency;
    this.cycles = pLimit(chosen ?? DEFAULT_CONCURRENCY);
    this.scripts = pLimit(chosen ?? 1);
    this.#provisioning = pLimit(maxFailures === undefined ? Infinity : chosen ?? 1);
    this.#maxFailures = maxFailures ?? Infinity;
  }

  recordFailure(cluster: string): void {
    this.#failed.add(cluster);
  }

  /** Why nothing more may start, once `--max-failures` is reached. */
  get halted(): string | undefined {
    if (this.#failed.size < this.#maxFailures) return undefined;
    return `${this.#failed.size} cluster(s) have failed (--max-failures)`;
  }

  /** A create, delete or scale that waited for its turn is skipped if too many failed meanwhile. */
  provision<T>(
    cluster: string,
    work: () => Promise<T>,
  ): Promise<T | { state: "skipped"; reason: string }> {
    return this.#provisioning(async () => {
      if (this.halted) return { state: "skipped", reason: this.halted };
      try {
        return await work();
      } catch (error) {
        // Before the next gets its turn. A cluster that was locked may yet be tried again.
        if (!hasErrorCode(error, "locked")) this.recordFailure(cluster);
        throw error;
      }
    });
  }
}
