import { basename } from "node:path";
import type { Variables } from "../model/config.ts";
import { formatDuration, parseDuration } from "../model/duration.ts";
import { HyveError, problemsOf } from "../model/errors.ts";
import {
  inDependencyOrder,
  type Workflow,
  type WorkflowJob,
  type WorkflowStep,
} from "../model/workflow.ts";
import type { WorkflowCall } from "../module/contract.ts";
import { clusterVariables, kubeconfigFiles } from "../module/environment.ts";
import type { Outputs } from "../module/executor.ts";
import { TimedOut } from "../system/process.ts";
import { retry } from "../system/retry.ts";
import { actionCommand, type Command } from "./actions.ts";
import { fetchSecrets, inputDefaults, requireSecrets } from "./inputs.ts";
import { checkTools } from "./tools.ts";
import { deferToShell, interpolate, placeholder, withEnv } from "./variables.ts";

/** Runs the jobs in dependency order, up to the first failure, and gives what their steps output. */
export async function runWorkflow(workflow: Workflow, call: WorkflowCall): Promise<Outputs> {
  if (call.hook && workflow.spec.runtime === "client") {
    throw new HyveError(`A workflow with "runtime: client" cannot be a hook`, {
      hint: `Run it with "hyve workflow run ${workflow.metadata.name}", or remove its runtime.`,
    });
  }
  const run = new WorkflowRun(workflow, call);
  await run.prepare();
  for (const job of inDependencyOrder(workflow.spec.jobs)) await run.job(job);
  return run.outputs;
}

class WorkflowRun {
  readonly outputs: Outputs = {};
  readonly #files: Variables;
  /** What expansion sees besides the workflow's own variables. */
  readonly #ambient: Variables;
  /** What every step gets, before outputs and `env` blocks. */
  #base: Variables;
  /** An output could not be stored, so nothing may go on. */
  #lostOutput = false;

  constructor(private readonly workflow: Workflow, private readonly call: WorkflowCall) {
    const { cluster, root } = call;
    this.#files = kubeconfigFiles(call.mgmtKubeconfig, call.kubeconfig?.text);
    const paths = Object.keys(this.#files).map((name) => [name, placeholder(name)]);
    this.#ambient = { ...call.variables, HYVE_MGMT_KUBECONFIG: "", ...Object.fromEntries(paths) };
    this.#base = {
      ...clusterVariables(cluster, call),
      WORKFLOW_NAME: workflow.metadata.name,
      WORKFLOW_CLUSTER: cluster?.name ?? "",
      WORKFLOW_EXECUTION_ID: crypto.randomUUID(),
      HYVE_REPOSITORY: basename(root ?? ""),
      HYVE_REPOSITORY_PATH: root ?? "",
      ...call.inputs,
    };
  }

  async prepare(): Promise<void> {
    const { workflow, call } = this;
    const known = (): Variables => ({ ...this.#ambient, ...this.#base });
    this.#base = { ...inputDefaults(workflow, known(), call), ...this.#base };
    this.#base = { ...this.#base, ...await fetchSecrets(workflow, known(), call), ...call.inputs };
    requireSecrets(workflow, { ...this.#ambient, ...this.#environment() }, call);
    await checkTools(workflow, call);
  }

  async job(job: WorkflowJob): Promise<void> {
    const name = `${this.workflow.metadata.name}/${job.name}`;
    if (!this.#holds(job.if, name, this.#environment(job.env))) return;
    const attempts = job.retry?.maxAttempts || 1;
    const delayMs = parseDuration(job.retry?.delay ?? "0s")!;
    await retry(this.call.signal, () => this.#attempt(job, name), (error, { number }) => {
      if (number >= attempts) return undefined;
      const wait = delayMs > 0 ? ` in ${formatDuration(delayMs)}` : "";
      this.#tolerate(error, `attempt ${number + 1} of ${attempts} follows${wait}`);
      return delayMs;
    });
  }

  /** The job's `timeout` covers all the steps of one attempt. */
  async #attempt(job: WorkflowJob, jobName: string): Promise<void> {
    const limitMs = parseDuration(job.timeout ?? "") || undefined;
    const deadline = performance.now() + (limitMs ?? Infinity);
    for (const [at, step] of job.steps.entries()) {
      const name = `${jobName}/${step.name || at + 1}`;
      const env = this.#environment(job.env, step.env);
      if (!this.#holds(step.if, name, env)) continue;
      const leftMs = Math.ceil(deadline - performance.now());
      if (limitMs && leftMs <= 0) throw new TimedOut(jobName, limitMs);
      const ownMs = parseDuration(step.timeout ?? "") || limitMs || this.call.timeouts.operation;
      try {
        const container = step.container ?? job.container;
        await this.#step({ ...step, container }, name, env, Math.min(ownMs, leftMs));
      } catch (error) {
        this.call.signal.throwIfAborted();
        if (limitMs && performance.now() >= deadline) {
          const { problem } = new TimedOut(jobName, limitMs);
          throw new HyveError(problem.message, { ...problem, detail: problemsOf(error)[0].detail });
        }
        if (!step.continueOnError) throw error;
        this.#tolerate(error, "going on, since it has continueOnError");
      }
    }
  }

  async #step(step: WorkflowStep, name: string, own: Variables, timeoutMs: number): Promise<void> {
    const { cluster, executor, reporter, signal } = this.call;
    const expand = (text: string): string => interpolate(text, { ...this.#ambient, ...own });
    const workingDirectory = step.workingDir && expand(step.workingDir);
    if (step.action && !this.call.kubeconfig && !own.KUBECONFIG) {
      throw new HyveError(`${name} uses ${step.action}, but has no cluster to act on`, {
        hint: this.call.hook ? "Use it in a hook that runs after auth." : "Pass --cluster NAME.",
      });
    }
    const target = { file: expand(step.with?.file ?? ""), directory: workingDirectory };
    const command: Command = step.action
      ? await actionCommand(step.action, target, this.call)
      : { text: step.command || step.script || step.run! };
    const files = { ...this.#files, ...command.files };
    const { env, prologue } = deferToShell({ ...own, ...command.env }, files);
    const { outputs } = await executor.run({
      cluster,
      step: name,
      body: { text: `${prologue}${command.text}\n` },
      container: step.container,
      // A file that Hyve has read needs no directory, and a Job would not have it.
      workingDirectory: command.files ? undefined : workingDirectory,
      variables: this.call.variables,
      env,
      files,
      tools: step.action ? [{ name: "kubectl" }] : [],
      timeoutMs,
      signal,
      reporter,
      onOutput: (key, value) => this.#store(key, value),
    });
    Object.assign(this.outputs, outputs);
  }

  async #store(key: string, value: string): Promise<void> {
    this.outputs[key] = value;
    await this.call.onOutput?.(key, value).catch((error: unknown) => {
      this.#lostOutput = true;
      throw error;
    });
  }

  /** The innermost block wins, but `--set` wins over the workflow's own. */
  #environment(...blocks: (Variables | undefined)[]): Variables {
    const { env = {} } = this.workflow.spec;
    const { inputs = {} } = this.call;
    const outermost = Object.entries(env).filter(([name]) => !Object.hasOwn(inputs, name));
    return [Object.fromEntries(outermost), ...blocks].reduce<Variables>(
      (base, block) => withEnv(base, block, this.#ambient),
      { ...this.#base, ...this.outputs },
    );
  }

  #holds(condition: string | undefined, name: string, env: Variables): boolean {
    if (!condition) return true;
    if (interpolate(condition, { ...this.#ambient, ...env }).trim() === "true") return true;
    this.call.reporter.emit({ type: "log", step: name, line: `skipped: ${condition} is not true` });
    return false;
  }

  /** Turns a failure into a warning, unless the whole run must stop. */
  #tolerate(error: unknown, consequence: string): void {
    this.call.signal.throwIfAborted();
    if (this.#lostOutput) throw error;
    const [{ message }] = problemsOf(error);
    this.call.reporter.emit({ type: "warning", message: `${message}; ${consequence}` });
  }
}
