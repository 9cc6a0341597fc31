import type { Event, Listener } from "../report/events.ts";
import { FRAME_MS, LiveLines } from "../report/live.ts";
import { repeatsInProfiles } from "../report/problem.ts";
import { type Paint, painter, type Style } from "../report/style.ts";
import { type TextLine, textLines } from "../report/text.ts";
import { write } from "./write.ts";

type Stream = TextLine["stream"];

const STYLES: Partial<Record<Event["type"], Style>> = {
  error: "red",
  warning: "yellow",
  "resource.orphaned": "yellow",
  log: "dim",
  progress: "dim",
};

/** Colour is for terminals, unless `NO_COLOR` or `FORCE_COLOR` says otherwise. */
export function paintFor(stream: Stream): Paint {
  if (Deno.env.get("NO_COLOR")) return painter(false);
  const forced = Deno.env.get("FORCE_COLOR");
  return painter(forced ? forced !== "0" : isTerminal(stream));
}

/** How long a line of results may be. A pipe or a file takes any. */
export function widthOfOutput(): number {
  return isTerminal("out") ? terminalSize().columns : Infinity;
}

/** Prints events as text. With `--json`, standard output is kept for the command's own result. */
export function defaultListener(flags: { json?: boolean }): Listener {
  return textListener(flags.json ? "err" : "out");
}

/** Prints events as text, and sends those that are results to the given stream, or nowhere. */
export function textListener(results: Stream | undefined): Listener {
  const paints = { out: paintFor("out"), err: paintFor("err") };
  const display = isTerminal("err") ? new LiveDisplay() : undefined;
  const isRepeat = repeatsInProfiles();
  return (event) => {
    const lines = isRepeat(event) ? [] : textLines(event);
    if (lines.length > 0 || event.type === "cluster.finished") display?.erase();
    for (const line of lines) {
      const stream = line.stream === "out" ? results : "err";
      if (stream) write(file(stream), `${paints[stream](STYLES[event.type], line.text)}\n`);
    }
    display?.record(event);
  };
}

/** One event a line. */
export const jsonListener: Listener = (event) => write(Deno.stdout, `${JSON.stringify(event)}\n`);

/** Keeps the live lines at the foot of the terminal, below the log. */
class LiveDisplay {
  readonly #lines = new LiveLines();
  #drawn = 0;
  #timer: ReturnType<typeof setInterval> | undefined;

  record(event: Event): void {
    this.#lines.record(event, performance.now());
    if (this.#lines.isIdle) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    } else this.#timer ??= setInterval(() => this.#draw(), FRAME_MS);
  }

  erase(): void {
    write(Deno.stderr, this.#eraser());
    this.#drawn = 0;
  }

  #draw(): void {
    const lines = this.#lines.frame(performance.now(), terminalSize());
    write(Deno.stderr, this.#eraser() + lines.map((line) => `${line}\n`).join(""));
    this.#drawn = lines.length;
  }

  #eraser(): string {
    return this.#drawn > 0 ? `\r\x1b[${this.#drawn}A\x1b[J` : "";
  }
}

function file(stream: Stream): typeof Deno.stdout {
  return stream === "out" ? Deno.stdout : Deno.stderr;
}

function isTerminal(stream: Stream): boolean {
  return file(stream).isTerminal() && Deno.env.get("TERM") !== "dumb";
}

function terminalSize(): { columns: number; rows: number } {
  try {
    const { columns, rows } = Deno.consoleSize();
    return { columns: columns || 80, rows: rows || 24 };
  } catch {
    return { columns: 80, rows: 24 }; // The terminal has gone away.
  }
}
