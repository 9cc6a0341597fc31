import { formatDuration } from "../model/duration.ts";
import { CycleResult } from "./cycle_result.ts";
import type { Event } from "./events.ts";
import { printable } from "./text.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const FRAME_MS = 100;

/** What each running cluster is doing, as one line that a terminal redraws. */
export class LiveLines {
  readonly #clusters = new Map<string, { since: number; cycle: CycleResult }>();

  get isIdle(): boolean {
    return this.#clusters.size === 0;
  }

  record(event: Event, now: number): void {
    if (event.cluster === undefined) return;
    if (event.type === "cluster.started") {
      this.#clusters.set(event.cluster, { since: now, cycle: new CycleResult() });
    }
    if (event.type === "cluster.finished") this.#clusters.delete(event.cluster);
    this.#clusters.get(event.cluster)?.cycle.record(event);
  }

  /** No line wraps and no more are given than fit, or they could not be erased. */
  frame(now: number, { columns, rows }: { columns: number; rows: number }): string[] {
    const spinner = SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length];
    const width = Math.max(0, ...[...this.#clusters.keys()].map((name) => name.length));
    const lines = [...this.#clusters].map(([name, { since, cycle }]) => {
      const total = cycle.declared?.length ?? 0;
      const count = total > 0 ? `  ${cycle.unchanged + cycle.changed}/${total}` : "";
      const time = formatDuration(Math.max(1000, Math.floor((now - since) / 1000) * 1000));
      return `${spinner} ${name.padEnd(width)}  ${time}${count}  ${cycle.activity}`;
    });
    const room = Math.max(1, rows - 2);
    const shown = lines.length > room
      ? [...lines.slice(0, room - 1), `  and ${lines.length - room + 1} more`]
      : lines;
    return shown.map((line) => printable(line).slice(0, columns - 1));
  }
}
