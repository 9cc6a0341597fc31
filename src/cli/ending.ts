import { explain, Interrupted, problemsOf } from "../model/errors.ts";
import { ignoresHangup } from "../system/hangup.ts";
import { type Cli } from "./cli.ts";
import { write } from "./write.ts";

const INTERRUPTED = 130;
/** Well over a script's grace period. Only what ignores the signal, such as a plugin, takes it. */
const SHUTDOWN_TIMEOUT_MS = 30_000;

/** How a command ends: by itself, by a signal, or by an error that nothing was waiting for. */
export class Ending {
  /** Set by the first such error, and settles once that has been reported. */
  #stray: Promise<void> | undefined;

  constructor(private readonly cli: Cli) {}

  listen(): void {
    const nohup = ignoresHangup();
    // `deno task` and npx, which set INIT_CWD, pass on a signal that the terminal also sent to us.
    const echoMs = Deno.env.has("INIT_CWD") ? 1000 : 0;
    let firstAt = 0;
    for (const signal of ["SIGINT", "SIGTERM"] as const) {
      Deno.addSignalListener(signal, () => {
        if (this.cli.signal.aborted) {
          if (performance.now() - firstAt >= echoMs) Deno.exit(INTERRUPTED);
          return;
        }
        firstAt = performance.now();
        write(Deno.stderr, "\nStopping. Press Ctrl-C again to stop at once.\n");
        this.#stop();
      });
    }
    Deno.addSignalListener("SIGHUP", async () => await nohup || this.#stop());
    addEventListener("error", (event) => this.#onStray(event, event.error));
    addEventListener("unhandledrejection", (event) => this.#onStray(event, event.reason));
  }

  /** The exit status of a command that has returned. */
  async status(): Promise<number> {
    if (this.#stray) return await this.#stray.then(() => 1);
    return this.cli.exitCode ?? (this.cli.signal.aborted ? INTERRUPTED : 0);
  }

  /** Reports what a command threw, and gives the exit status. */
  async failure(error: unknown): Promise<number> {
    await this.#stray;
    await this.#report(error, error);
    return this.cli.signal.aborted && !this.#stray ? INTERRUPTED : 1;
  }

  #stop(): void {
    if (this.cli.signal.aborted) return;
    this.cli.interrupt(new Interrupted());
    setTimeout(() => Deno.exit(this.#stray ? 1 : INTERRUPTED), SHUTDOWN_TIMEOUT_MS);
  }

  #onStray(event: Event, error: unknown): void {
    event.preventDefault();
    if (error instanceof Interrupted) return;
    const action = "Stopping, because a plugin or Hyve itself left an error unhandled";
    const hint = "Set HYVE_DEBUG=1 to see where it was thrown.";
    this.#stray ??= this.#report(explain(action, error), error, hint);
    this.#stop();
  }

  async #report(error: unknown, thrown: unknown, hint?: string): Promise<void> {
    const { emit } = await this.cli.reporter();
    for (const problem of problemsOf(error)) {
      emit({ type: "error", ...(hint && { hint }), ...problem });
    }
    if (Deno.env.get("HYVE_DEBUG") && thrown instanceof Error) {
      write(Deno.stderr, `${thrown.stack}\n`);
    }
  }
}
