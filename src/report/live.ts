import { formatDuration } from "../model/duration.ts";
import type { Event } from "./events.ts";
import { describeStep, printable } from "./text.ts";

interface Activity {
  since: number;
  doing: string;
  done: number;
  total: number;
}

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const FRAME_MS = 100;

/** What each running cluster is doing, as one line that a terminal redraws. */
export class LiveLines {
  readonly #clusters = new Map<string, Activity>();

  get isIdle(): boolean {
    return this.#clusters.size === 0;
  }

  record(event: Event, now: number): void {
    if (event.cluster === undefined) return;
    if (event.type === "cluster.started") {
      const total = event.resources.length;
      this.#clusters.set(event.cluster, { since: now, doing: "starting", done: 0, total });
    }
    if (event.type === "cluster.finished") this.#clusters.delete(event.cluster);
    const activity = this.#clusters.get(event.cluster);
    if (!activity) return;
    if (event.type === "step.started") activity.doing = describeStep(event);
    if (event.type === "step.finished") activity.doing = "checking";
    if (event.type === "progress") activity.doing = event.message;
    if (event.type === "resource.drifted") {
      activity.doing = event.dryRun ? "checking" : `applying ${event.resource}`;
      if (event.dryRun) activity.done++;
    }
    if (event.type === "resource.unchanged" || event.type === "resource.applied") activity.done++;
  }

  /** No line wraps and no more are given than fit, or they could not be erased. */
  frame(now: number, { columns, rows }: { columns: number; rows: number }): string[] {
    const spinner = SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length];
    const width = Math.max(0, ...[...this.#clusters.keys()].map((name) => name.length));
    const lines = [...this.#clusters].map(([name, { since, doing, done, total }]) => {
      const count = total > 0 ? `  ${done}/${total}` : "";
      const time = formatDuration(Math.max(1000, Math.floor((now - since) / 1000) * 1000));
      return `${spinner} ${name.padEnd(width)}  ${time}${count}  ${doing}`;
    });
    const room = Math.max(1, rows - 2);
    const shown = lines.length > room
      ? [...lines.slice(0, room - 1), `  and ${lines.length - room + 1} more`]
      : lines;
    return shown.map((line) => printable(line).slice(0, columns - 1));
  }
}
