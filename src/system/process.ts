import type { Variables } from "../model/config.ts";
import { formatDuration } from "../model/duration.ts";
import { HyveError } from "../model/errors.ts";
import { hint, setting } from "../model/hints.ts";
import type { CommandResult } from "../model/public_types.ts";
import { requireProgram, searchPath } from "./programs.ts";
import { reapOnExit, signalGroup, startReaper } from "./reaper.ts";

/** How long a process gets between SIGTERM and SIGKILL. */
const GRACE_MS = 10_000;
/** After a process ends, how long a daemon that holds its output is listened to. */
const DRAIN_MS = 250;
/** A pipe holds far less, so anything more was written after the process ended. */
const DRAIN_BYTES = 4 << 20;
const MAX_CAPTURED_BYTES = 256 << 20;
/** Deno refuses to pass these to a child, so they travel under another name. */
const LOADER_VARIABLE = /^(LD|DYLD)_\w*$/;

export interface ProcessOptions {
  /** The whole environment. The pinned tools are added to the end of its PATH. */
  env: Variables;
  cwd?: string;
  /** Without it, the process reads end of file. */
  stdin?: string | Uint8Array;
  /** Reading pauses until a returned promise settles. A rejection stops the process. */
  onStdout?(chunk: Uint8Array): void | Promise<void>;
  onStderr?(chunk: Uint8Array): void | Promise<void>;
}

export interface Process {
  /** The exit status, once the process has ended and its output has been read. */
  readonly exited: Promise<number>;
  /** Ends the whole process group, and waits. */
  stop(graceMs?: number): Promise<void>;
}

export interface Limits {
  timeoutMs: number;
  signal?: AbortSignal;
}

/** Starts a program in a process group and session of its own, which ends if Hyve does. */
export function startProcess(command: readonly string[], options: ProcessOptions): Process {
  const child = spawn(command, options);
  const release = reapOnExit("group", child.pid);
  let stopping = false;
  let running = true;
  let killTimer: ReturnType<typeof setTimeout> | undefined;
  const terminate = (graceMs = GRACE_MS): void => {
    if (stopping || !running) return;
    stopping = true;
    signalGroup(child.pid, "TERM");
    killTimer = setTimeout(() => signalGroup(child.pid, "KILL"), graceMs);
  };
  const status = child.status.finally(() => {
    running = false;
    clearTimeout(killTimer);
    if (stopping) signalGroup(child.pid, "KILL"); // Whatever ignored SIGTERM.
    release();
  });
  const read = (stream: ReadableStream<Uint8Array>, sink: ProcessOptions["onStdout"]) =>
    drain(stream, status, sink).catch((error: unknown) => {
      terminate();
      throw error;
    });
  if (options.stdin !== undefined) {
    // A program may end without reading its input; its exit status tells the rest.
    new Blob([options.stdin as BlobPart]).stream().pipeTo(child.stdin).catch(() => {});
  }
  const reads = [read(child.stdout, options.onStdout), read(child.stderr, options.onStderr)];
  const exited = Promise.allSettled([status, ...reads])
    .then(() => Promise.all(reads))
    .then(async () => (await status).code);
  return {
    exited,
    async stop(graceMs?: number): Promise<void> {
      terminate(graceMs);
      await exited.catch(() => {});
    },
  };
}

/** Runs a program to its end and gives its exit status. Rejects on a timeout or an interrupt. */
export async function streamProcess(
  command: readonly string[],
  options: ProcessOptions & Limits,
): Promise<number> {
  const { signal, timeoutMs } = options;
  signal?.throwIfAborted();
  const process = startProcess(command, options);
  let timedOut = false;
  const stop = (): void => void process.stop();
  const timer = setTimeout(() => (timedOut = true, stop()), timeoutMs);
  signal?.addEventListener("abort", stop);
  try {
    const code = await process.exited;
    signal?.throwIfAborted();
    if (timedOut) throw new TimedOut(command[0]!, timeoutMs);
    return code;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
  }
}

/** The same, with the output collected as text. */
export async function runProcess(
  command: readonly string[],
  options: Omit<ProcessOptions, "onStdout" | "onStderr"> & Limits,
): Promise<CommandResult> {
  const [stdout, stderr] = [capture(command), capture(command)];
  const code = await streamProcess(command, {
    ...options,
    onStdout: stdout.add,
    onStderr: stderr.add,
  });
  return { code, stdout: stdout.text(), stderr: stderr.text() };
}

export class TimedOut extends HyveError {
  constructor(what: string, timeoutMs: number) {
    super(`${what} did not finish within ${formatDuration(timeoutMs)}`, {
      code: "timed-out",
      hint: hint`If it needs longer, raise its "timeout", or ${setting("timeouts")}.`,
    });
  }
}

/** Everything starts through /bin/sh, the one program that is certain to be allowed and present. */
function spawn([name, ...args]: readonly string[], options: ProcessOptions): Deno.ChildProcess {
  const program = requireProgram(name ?? "", options.env, options.cwd);
  const env: Record<string, string> = {};
  let restore = "";
  for (const [key, value] of Object.entries({ ...options.env, PATH: searchPath(options.env) })) {
    if (key === "" || /[=\0]/.test(key)) continue;
    if (value.includes("\0")) throw new HyveError(`The variable ${key} holds a NUL character`);
    const carrier = LOADER_VARIABLE.test(key) ? `_HYVE_${key}` : key;
    if (carrier !== key) restore += `export ${key}="$${carrier}"; unset ${carrier}; `;
    env[carrier] = value;
  }
  startReaper();
  const command = new Deno.Command("/bin/sh", {
    args: ["-c", `${restore}exec "$@"`, "sh", program, ...args],
    cwd: options.cwd,
    clearEnv: true,
    env,
    stdin: options.stdin === undefined ? "null" : "piped",
    stdout: "piped",
    stderr: "piped",
    detached: true,
  });
  try {
    return command.spawn();
  } catch (error) {
    throw (error as { code?: string }).code === "E2BIG" ? tooLarge(name!, env, args) : error;
  }
}

function tooLarge(program: string, env: Variables, args: readonly string[]): HyveError {
  const [largest] = [
    ...Object.entries(env).map(([key, text]) => ({ what: `the variable ${key}`, text })),
    ...args.map((text) => ({ what: "an argument", text })),
  ].map(({ what, text }) => ({ what, bytes: new Blob([text]).size }))
    .sort((a, b) => b.bytes - a.bytes);
  return new HyveError(
    `Cannot start ${program}: its variables and arguments are too large for the system. ` +
      `The largest is ${largest!.what}, with ${largest!.bytes} bytes`,
    { hint: "Keep large data in a file. If it is a stored output, take it out of the state." },
  );
}

/** Reads to the end of the stream, or until all that the ended process wrote has been read. */
async function drain(
  stream: ReadableStream<Uint8Array>,
  status: Promise<unknown>,
  sink: ProcessOptions["onStdout"],
): Promise<void> {
  const reader = stream.getReader();
  const cancel = (): void => void reader.cancel().catch(() => {});
  let state: "reading" | "delivering" | "done" = "reading";
  let ticksLeft = 5; // Counted in ticks, so that a busy event loop cannot use the time up.
  let bytesLeft = Infinity;
  let ticker: ReturnType<typeof setInterval> | undefined;
  status.then(() => {
    if (state === "done") return;
    bytesLeft = DRAIN_BYTES;
    ticker = setInterval(() => state === "reading" && --ticksLeft < 0 && cancel(), DRAIN_MS / 5);
  }, cancel);
  try {
    while (bytesLeft > 0) {
      state = "reading";
      const { value } = await reader.read();
      if (!value) break;
      state = "delivering";
      bytesLeft -= value.length;
      await sink?.(value);
    }
  } finally {
    state = "done";
    clearInterval(ticker);
    cancel();
  }
}

function capture(command: readonly string[]): { add(chunk: Uint8Array): void; text(): string } {
  const decoder = new TextDecoder();
  let [text, bytes] = ["", 0];
  return {
    add(chunk: Uint8Array): void {
      text += decoder.decode(chunk, { stream: true });
      if ((bytes += chunk.length) <= MAX_CAPTURED_BYTES) return;
      throw new HyveError(`${command[0]} printed more than ${MAX_CAPTURED_BYTES >> 20} MB`);
    },
    text: () => text + decoder.decode(),
  };
}
