import { Buffer } from "node:buffer";
import { HyveError, type Problem } from "../model/errors.ts";
import { joinHints } from "../model/hints.ts";
import { Lines, linesOf } from "../system/lines.ts";
import { TimedOut } from "../system/process.ts";
import type { Outputs, Script } from "./executor.ts";

/** An output must fit in an environment variable, which Linux limits to 128 kB. */
const MAX_OUTPUT_BYTES = 100_000;
const MAX_TOTAL_BYTES = 1 << 20;
/** Past either of these a script still runs, and its outputs count, but its log is not shown. */
const MAX_LOGGED = { lines: 100_000, bytes: 16 << 20 };
const TAIL = { lines: 20, characters: 8000 };
const KEEP_IN_FILE =
  "Outputs are environment variables. Keep large data in a file, and output its path.";
const OUTPUT_KEY = /^HYVE_[^\s=\0]+(?==)/;
/** How shells complain of a file with Windows line ends. */
const CRLF_ERROR = /\r: |\$'.*\\r'|Illegal option -\r/;
/** How dash and its kin complain of what only bash knows. */
const BASH_ERROR =
  /Illegal option -o pipefail|: (\[\[|source|declare): not found|: Bad substitution|Syntax error: ("\("|redirection) unexpected/;

type Listener = Pick<Script, "step" | "reporter" | "onOutput"> & { signal?: AbortSignal };

/** Why this output cannot be a variable of later scripts, if it cannot. */
export function outputRefusal(step: string, key: string, value: string): HyveError | undefined {
  const reason = Buffer.byteLength(`${key}=${value}`) > MAX_OUTPUT_BYTES
    ? `is longer than ${MAX_OUTPUT_BYTES} bytes`
    : value.includes("\0") && "holds a NUL character";
  if (!reason) return undefined;
  return new HyveError(`The output ${key.slice(0, 100)} of ${step} ${reason}, and was not kept`, {
    hint: KEEP_IN_FILE,
  });
}

/** Reads a script's two streams in bounded memory: outputs, live log lines, and the last lines. */
export class ScriptOutput {
  readonly outputs: Outputs = {};
  readonly #out = new Lines(MAX_OUTPUT_BYTES);
  readonly #err = new Lines(MAX_OUTPUT_BYTES);
  readonly #left = { ...MAX_LOGGED, outputs: MAX_TOTAL_BYTES };
  #refusal: HyveError | undefined;
  #tail = "";

  constructor(private readonly script: Listener) {}

  /** Settles once the outputs in this chunk are stored. */
  stdout(chunk: Uint8Array): Promise<void> {
    return this.#readOutputs(this.#out.push(chunk));
  }

  stderr(chunk: Uint8Array): void {
    this.#log(this.#err.push(chunk));
  }

  /** Takes last lines that lack their newline. One that was `cutShort` is no output to rely on. */
  async end({ cutShort = false } = {}): Promise<void> {
    const rest = this.#out.rest();
    if (!cutShort || !OUTPUT_KEY.test(rest)) await this.#readOutputs(rest);
    this.#log(this.#err.rest());
  }

  /** The outputs of a script that succeeded. It throws if one of them could not be kept. */
  result(): Outputs {
    if (this.#refusal) throw this.#refusal;
    return this.outputs;
  }

  /** The error for a script that ended badly, with its last lines. */
  failure(end: { code: number } | { timeoutMs: number }, advice?: string): HyveError {
    const { step } = this.script;
    const cause: Problem = "code" in end
      ? { message: `${step} failed with exit status ${end.code}` }
      : new TimedOut(step, end.timeoutMs).problem;
    const detail = this.#lastLines();
    const crlf = CRLF_ERROR.test(this.#tail) &&
      "A file that it reads has Windows line ends (CRLF). Save that file with LF.";
    const bash = BASH_ERROR.test(this.#tail) &&
      "Scripts run under /bin/sh, whatever their #! line says. To use bash, start it from the script.";
    const hints = [cause.hint, advice && `${advice}.`, crlf || bash];
    return new HyveError(cause.message, {
      ...cause,
      ...(detail && { detail }),
      ...(hints.some(Boolean) && { hint: joinHints(hints) }),
    });
  }

  #lastLines(): string {
    const lines = this.#tail.trimEnd().split(/\r?\n/);
    // A line whose start is gone could hold part of a secret, which redaction would miss.
    if (this.#tail.length >= TAIL.characters) lines.shift();
    return lines.slice(-TAIL.lines).join("\n");
  }

  async #readOutputs(text: string): Promise<void> {
    if (!text.includes("HYVE_")) return this.#log(text);
    for (const line of linesOf(text)) {
      const key = OUTPUT_KEY.exec(line)?.[0];
      if (key === undefined) this.#log(`${line}\n`);
      else await this.#store(key, line.slice(key.length + 1));
    }
  }

  async #store(key: string, value: string): Promise<void> {
    const refusal = outputRefusal(this.script.step, key, value);
    // The script goes on, since a create that is stopped half way is worse.
    if (refusal) return void (this.#refusal ??= refusal);
    const old = this.outputs[key];
    if (old === value) return;
    this.#left.outputs -= Buffer.byteLength(value) +
      (old === undefined ? Buffer.byteLength(key) : -Buffer.byteLength(old));
    if (this.#left.outputs < 0) {
      throw new HyveError(`${this.script.step} printed more than 1 MB of outputs`, {
        hint: KEEP_IN_FILE,
      });
    }
    // A slice would keep its whole chunk in memory.
    this.outputs[key] = structuredClone(value);
    try {
      await this.script.onOutput?.(key, this.outputs[key]);
    } catch (error) {
      // The script is being stopped anyway, and what else it has printed must still be handed over.
      if (!this.script.signal?.aborted) throw error;
    }
  }

  #log(text: string): void {
    if (text === "") return;
    this.#tail = (this.#tail + text.slice(-TAIL.characters)).slice(-TAIL.characters);
    const [left, { step, reporter }] = [this.#left, this.script];
    if (left.lines < 0) return;
    for (const line of linesOf(text)) {
      left.bytes -= Buffer.byteLength(line);
      if (--left.lines >= 0 && left.bytes >= 0) {
        reporter.emit({ type: "log", step, line });
        continue;
      }
      left.lines = -1;
      return this.#warn(`${step} prints too much: the rest of its log is not shown`);
    }
  }

  #warn(message: string): void {
    this.script.reporter.emit({ type: "warning", message });
  }
}
