import type { Variables } from "../../model/config.ts";
import { attempt, HyveError } from "../../model/errors.ts";
import { maskFailure } from "../../module/auth_log.ts";
import type { Executor, Script, ScriptResult } from "../../module/executor.ts";
import { unmetDeps, unmetTools } from "../../module/requirements.ts";
import { ENVIRONMENT_SECRET } from "../objects/names.ts";
import type { HyveConfig } from "../objects/schemas.ts";
import { JobFollower, type ScriptExit } from "./follow.ts";
import { type Job, jobName } from "./job.ts";
import type { Jobs } from "./jobs.ts";
import { payload } from "./payload.ts";
import { type FailureReason, JobFailure } from "./pod.ts";
import { relay } from "./relay.ts";

export interface JobExecutorOptions {
  jobs: Jobs;
  config: HyveConfig;
  /** The environment of kubectl on the host. */
  hostVariables: Variables;
  hostKubeconfig(): Promise<string>;
}

/** Runs each script of one cycle in a Job. It has no `exec`, which would run in the controller. */
export class JobExecutor implements Executor {
  /** Why the latest script failed, if it did. */
  failure: FailureReason | undefined;

  constructor(private readonly options: JobExecutorOptions) {}

  hostKubeconfig(): Promise<string> {
    return this.options.hostKubeconfig();
  }

  async run(script: Script): Promise<ScriptResult> {
    const resumed = script.attempt && await this.resume(script);
    return resumed ||
      await this.#recordingFailure(async () => this.#follow(await this.#start(script), script));
  }

  async resume(script: Script): Promise<ScriptResult | undefined> {
    const { jobs } = this.options;
    const name = jobName(jobs.owner, script.step, script.attempt);
    const job = await jobs.find(name);
    if (!job) return undefined;
    if (job.spec.suspend) return void await jobs.remove(job); // It never got its Secrets.
    script.reporter.emit({ type: "notice", message: `Following the Job ${name} again` });
    return await this.#recordingFailure(() => this.#follow(job, script));
  }

  async #recordingFailure(work: () => Promise<ScriptResult>): Promise<ScriptResult> {
    this.failure = undefined;
    try {
      return await work();
    } catch (error) {
      if (error instanceof JobFailure) this.failure = error.reason;
      throw error;
    }
  }

  async #start(script: Script): Promise<Job> {
    const { jobs, config } = this.options;
    script.signal.throwIfAborted();
    this.#requireVariables(script);
    const name = jobName(jobs.owner, script.step, script.attempt);
    const plan = {
      name,
      script,
      image: imageFor(script, config),
      pullSecrets: config.imagePullSecrets,
    };
    return await attempt(
      `Cannot start a Job for ${script.step}`,
      async () => await jobs.start(plan, await payload(name, script, script.variables)),
    );
  }

  #requireVariables({ module, variables, env, files }: Script): void {
    const { jobs } = this.options;
    const given = { ...variables, ...env, ...files };
    const lines = (module?.env ?? []).filter(({ name }) => !given[name]).map((
      { name, description },
    ) => `\n  - required variable '${name}' is not set${description ? ` (${description})` : ""}`);
    if (lines.length === 0) return;
    throw new JobFailure(
      "RequirementsNotMet",
      `module env requirements not met:${lines.join("")}`,
      {
        code: "variable-not-set",
        hint: `Set it in the Secret ${jobs.owner.metadata.namespace}/${ENVIRONMENT_SECRET}.`,
      },
    );
  }

  /** Follows a Job to its end. A create's is kept until the engine has recorded that end. */
  async #follow(job: Job, script: Script): Promise<ScriptResult> {
    const { jobs } = this.options;
    const follower = new JobFollower(jobs, job, script);
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(), script.timeoutMs);
    let exit: ScriptExit;
    try {
      exit = await follower.follow(AbortSignal.any([script.signal, limit.signal]));
    } catch (error) {
      script.signal.throwIfAborted();
      if (!limit.signal.aborted) throw error;
      await jobs.stop(job);
      const { waitReason, output } = follower;
      const { problem } = output.failure({ timeoutMs: script.timeoutMs });
      throw new JobFailure(waitReason ? "PodFailed" : "ScriptFailed", problem.message, {
        detail: waitReason,
        ...problem,
      });
    } finally {
      clearTimeout(timer);
    }
    try {
      return await this.#result(job, script, follower, exit);
    } finally {
      // If this fails, the Job is cleared with the cycle's others.
      if (!script.attempt) await jobs.remove(job).catch(() => {});
    }
  }

  async #result(
    job: Job,
    script: Script,
    { missing, output }: JobFollower,
    { code, pod }: ScriptExit,
  ): Promise<ScriptResult> {
    if (missing.tool.size > 0) {
      const tools = script.tools.filter((_, at) => missing.tool.has(at));
      throw new JobFailure("RequirementsNotMet", unmetTools(script, tools), {
        hint: `The Job ran in ${
          imageFor(script, this.options.config)
        }. Use an image that has them.`,
      });
    }
    const deps = script.deps?.filter((_, at) => missing.dep.has(at)) ?? [];
    const advice = deps.length > 0 ? unmetDeps(script.step, deps) : undefined;
    if (advice) script.reporter.emit({ type: "warning", message: advice });
    const relayed = script.collectKubeconfig &&
      await relay(job, pod, script, this.options.hostVariables);
    if (code === 0) return { outputs: output.result(), kubeconfig: relayed?.kubeconfig };
    const { problem } = output.failure({ code }, advice);
    const relayedFailure = new HyveError(problem.message, { ...problem, detail: relayed?.output });
    const masked = relayed ? (maskFailure(relayedFailure) as HyveError).problem : problem;
    throw new JobFailure("ScriptFailed", masked.message, masked);
  }
}

function imageFor({ cluster, module, container, step }: Script, config: HyveConfig): string {
  const image = module
    ? cluster?.runnerImage || module.image || config.defaultModuleImage
    : container || config.defaultWorkflowImage;
  if (image) return image;
  throw new JobFailure("ImageUnavailable", `No image is set for ${step}`, {
    hint: module
      ? "Set runner.image on the cluster or the module, or defaultModuleImage in the HyveConfig."
      : "Set container on the step or its job, or defaultWorkflowImage in the HyveConfig.",
  });
}
