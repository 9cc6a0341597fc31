import { HyveError, problemOf } from "../../model/errors.ts";
import type { Script } from "../../module/executor.ts";
import { ScriptOutput } from "../../module/script_output.ts";
import { pathOf } from "../objects/names.ts";
import { sleep } from "../../system/retry.ts";
import { CONTAINER, isFinished, type Job } from "./job.ts";
import type { Jobs } from "./jobs.ts";
import { disruptionOf, JobFailure, type Pod, podState } from "./pod.ts";

/** After this long without a running pod, its Events are asked why. */
const SLOW_START_MS = 5000;

export interface ScriptExit {
  code: number;
  pod: string;
}

/** Follows a Job's pod and its log until the script ends. An outage of the API is waited out. */
export class JobFollower {
  readonly output: ScriptOutput;
  /** Places in the script's `tools` and `deps` of the programs that the image lacks. */
  readonly missing = { tool: new Set<number>(), dep: new Set<number>() };
  /** Why nothing is happening, if that is known. */
  waitReason: string | undefined;
  readonly #since = Date.now();
  #linesRead = 0;

  constructor(
    private readonly jobs: Jobs,
    private readonly job: Job,
    private readonly script: Script,
  ) {
    this.output = new ScriptOutput(script);
  }

  async follow(signal: AbortSignal): Promise<ScriptExit> {
    while (true) {
      const exit = await this.#poll(signal).catch((error: unknown) => {
        if (error instanceof JobFailure || error instanceof NotStored) throw error;
        signal.throwIfAborted();
        const { message, detail } = problemOf(error);
        this.#reportWait(detail ?? message);
      });
      if (exit) return exit;
      await sleep(Math.min(100 + (Date.now() - this.#since) / 10, 3000), signal);
    }
  }

  async #poll(signal: AbortSignal): Promise<ScriptExit | undefined> {
    const pod = await this.jobs.podOf(this.job);
    const state = pod && podState(pod, this.script.step);
    if (state?.phase === "unstartable") throw state.failure;
    if (!pod || !state || state.phase === "pending") {
      await this.#explainDelay(pod, state?.phase === "pending" ? state.waitReason : undefined);
      return undefined;
    }
    this.waitReason = undefined;
    const code = await this.#readLog(pod, signal).catch((error: unknown) => {
      // An evicted pod has no log. One that succeeded has outputs, which are worth waiting for.
      if (error instanceof NotStored || pod.status.phase !== "Failed") throw error;
    });
    if (code) await this.#throwIfDisrupted();
    if (code !== undefined) return { code, pod: pod.metadata.name };
    if (state.phase === "ended") throw state.failure;
    return undefined;
  }

  /** A script that fails because its pod is being taken away is not at fault. */
  async #throwIfDisrupted(): Promise<void> {
    const pod = await this.jobs.podOf(this.job);
    const failure = pod && disruptionOf(pod, this.script.step);
    if (failure) throw failure;
  }

  async #explainDelay(pod: Pod | undefined, known: string | undefined): Promise<void> {
    if (Date.now() - this.#since < SLOW_START_MS) return;
    const { name } = this.job.metadata;
    const warning = await this.jobs.latestWarning(pod?.metadata.name ?? name);
    if (pod) return this.#reportWait(known ?? warning?.message);
    const job = await this.jobs.find(name);
    if (!job || job.metadata.deletionTimestamp || isFinished(job)) {
      throw new JobFailure("PodFailed", `The pod of the Job ${name} was deleted`);
    }
    if (warning?.reason !== "FailedCreate") return;
    throw new JobFailure("PodFailed", `Kubernetes refuses the pod for ${this.script.step}`, {
      detail: warning.message,
      hint: "Check the namespace's quota, LimitRange and pod security level.",
    });
  }

  #reportWait(waitReason: string | undefined): void {
    if (waitReason === undefined || waitReason === this.waitReason) return;
    this.waitReason = waitReason;
    const message = `Waiting for the Job ${this.job.metadata.name}: ${waitReason}`;
    this.script.reporter.emit({ type: "progress", message });
  }

  /** Reads from the start at every call. Gives the exit status, if the log gets that far. */
  async #readLog({ metadata }: Pod, signal: AbortSignal): Promise<number | undefined> {
    const { name, namespace } = this.job.metadata;
    const path = `${pathOf("Pod", namespace, metadata.name)}/log`;
    const query = { container: CONTAINER, follow: true };
    const report = new RegExp(`^${name} (tool|dep|exit|relay) (\\d+)$`);
    let [count, exits] = [0, 0];
    for await (const line of this.jobs.client.lines(path, { query, signal, retryTimeoutMs: 0 })) {
      const isNew = ++count > this.#linesRead;
      this.#linesRead = Math.max(count, this.#linesRead);
      const [, subject, number] = report.exec(line) ?? [];
      if (subject === "tool" || subject === "dep") this.missing[subject].add(Number(number));
      // Each of the two streams ends with the exit status.
      else if (subject === "relay" || (subject && ++exits === 2)) return Number(number);
      // A rotated log starts afresh, so an output is never taken for one that was already read.
      else if (!subject && line && (isNew || line.startsWith("HYVE_"))) {
        await this.#handleLine(line);
      }
    }
    signal.throwIfAborted();
    return undefined;
  }

  #handleLine(line: string): Promise<void> {
    return this.output.stdout(new TextEncoder().encode(`${line}\n`)).catch((error: unknown) => {
      const problem = problemOf(error);
      throw new NotStored(problem.message, problem);
    });
  }
}

/** An output could not be stored. Reading the log again would skip it. */
class NotStored extends HyveError {}
