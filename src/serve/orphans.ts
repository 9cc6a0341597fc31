import { type Selection, selects } from "./schedule.ts";

/**
 * A half-done `git checkout` makes orphans of things that are still wanted. So one is removed only
 * when two runs of its cluster in a row see it.
 */
export class OrphanSightings {
  #latest = new Set<string>();

  /** Gives a run its `confirmOrphan`. Each key begins with the cluster's name and a slash. */
  beginRun(selection: Selection): (key: string) => boolean {
    const previous = this.#latest;
    const latest = new Set([...previous].filter((key) => !selects(selection, key.split("/")[0]!)));
    this.#latest = latest;
    return (key) => {
      latest.add(key);
      return previous.has(key);
    };
  }
}
