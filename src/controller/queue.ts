/**
 * Runs `work` for keys, a bounded number at once and never twice at once for one key. What a user
 * has just changed goes ahead of routine checks, so a large fleet's resync does not delay it.
 */
export class WorkQueue {
  readonly #urgent = new Set<string>();
  readonly #routine = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, ReturnType<typeof setTimeout>>();
  #closed = false;

  /** `work` must not reject. */
  constructor(
    private readonly concurrency: number,
    private readonly work: (key: string) => Promise<void>,
  ) {}

  /** A key that is being worked on runs again afterwards. */
  add(key: string, priority: "urgent" | "routine"): void {
    if (priority === "routine" && this.#urgent.has(key)) return;
    this.drop(key);
    (priority === "urgent" ? this.#urgent : this.#routine).add(key);
    this.#fill();
  }

  /** Has no effect on a key that is already due. */
  addLater(key: string, priority: "urgent" | "routine", delayMs: number): void {
    if (this.#closed || this.#urgent.has(key) || this.#routine.has(key)) return;
    this.drop(key);
    this.#timers.set(key, setTimeout(() => this.add(key, priority), delayMs));
  }

  drop(key: string): void {
    clearTimeout(this.#timers.get(key));
    for (const keys of [this.#timers, this.#urgent, this.#routine]) keys.delete(key);
  }

  /** Starts nothing more, and waits for what is running. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all(this.#running.values());
  }

  #fill(): void {
    for (const key of [...this.#urgent, ...this.#routine]) {
      if (this.#closed || this.#running.size >= this.concurrency) return;
      if (this.#running.has(key)) continue;
      this.drop(key);
      const done = Promise.resolve().then(() => this.work(key)).finally(() => {
        this.#running.delete(key);
        this.#fill();
      });
      this.#running.set(key, done);
    }
  }
}
