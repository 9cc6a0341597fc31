import { createHash } from "node:crypto";

/** Seeded choices. Unlike a generated list of edits, each can depend on what the last run did. */
export class Dice {
  #throws = 0;

  constructor(private readonly seed: number) {}

  /** From 0 up to `limit`, which it never is. */
  below(limit: number): number {
    const digest = createHash("sha256").update(`${this.seed} ${this.#throws++}`).digest();
    return digest.readUInt32BE() % limit;
  }

  chance(percent: number): boolean {
    return this.below(100) < percent;
  }

  pick<T>(items: readonly T[]): T | undefined {
    return items.length > 0 ? items[this.below(items.length)] : undefined;
  }

  weighted<T>(items: readonly (readonly [weight: number, item: T])[]): T {
    return this.pick(items.flatMap(([weight, item]) => Array<T>(weight).fill(item)))!;
  }
}
