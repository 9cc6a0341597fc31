import { randomBytes } from "node:crypto";
import { hasCode } from "../../kube/client/api_error.ts";
import type { KubeClient } from "../../kube/client/client.ts";
import type { Emit } from "../../report/events.ts";
import { pathOf } from "../objects/names.ts";
import { poll } from "../../system/retry.ts";
import { retryRequest } from "../retry_request.ts";
import type { CustomObject } from "../objects/schemas.ts";
import {
  isQueryJob,
  type Job,
  jobManifest,
  type JobPlan,
  OWNER_LABEL,
  secretManifest,
} from "./job.ts";
import { type Pod, podState } from "./pod.ts";

/** Longer than a pod's grace period. */
const STOP_TIMEOUT_MS = 75_000;

/** The Jobs of one ClusterDefinition, in its namespace. */
export class Jobs {
  readonly #namespace: string;

  constructor(
    readonly client: KubeClient,
    readonly owner: CustomObject,
    /** Once it is aborted, the Jobs are the next leader's. */
    readonly term: AbortSignal,
  ) {
    this.#namespace = owner.metadata.namespace;
  }

  find(name: string): Promise<Job | undefined> {
    return retryRequest(
      this.term,
      () => this.client.get<Job>(pathOf("Job", this.#namespace, name)),
    );
  }

  async start(plan: Omit<JobPlan, "owner" | "secrets">, payload: object[]): Promise<Job> {
    const post = <T>(kind: "Job" | "Secret", body: object): Promise<T> =>
      this.client.request<T>("POST", pathOf(kind, this.#namespace), { body });
    const secrets = payload.map(() => `${plan.name}-${randomBytes(3).toString("hex")}`);
    this.term.throwIfAborted();
    const job = await post<Job>("Job", jobManifest({ ...plan, owner: this.owner, secrets }));
    await Promise.all(
      secrets.map((name, at) => post("Secret", secretManifest(name, job, payload[at]!))),
    );
    const path = pathOf("Job", this.#namespace, plan.name);
    const body = { spec: { suspend: false } };
    // After a lost reply the script may be running, and to give up would lose its outputs.
    return await retryRequest(this.term, () => this.client.request<Job>("PATCH", path, { body }));
  }

  async podOf({ metadata }: Job): Promise<Pod | undefined> {
    const query = { labelSelector: `batch.kubernetes.io/controller-uid=${metadata.uid}` };
    return (await this.client.list<Pod>(pathOf("Pod", this.#namespace), { query })).items[0];
  }

  /** The latest warning about a Job or its pod, such as a quota's refusal or a failed mount. */
  async latestWarning(name: string): Promise<{ reason: string; message: string } | undefined> {
    const query = { fieldSelector: `involvedObject.name=${name},type=Warning` };
    type Warning = { reason: string; message: string };
    return (await this.client.list<Warning>(pathOf("Event", this.#namespace), { query })).items.at(
      -1,
    );
  }

  /** Kubernetes then removes its pod and Secrets. */
  async remove({ metadata }: Job, propagationPolicy = "Background"): Promise<void> {
    this.term.throwIfAborted();
    const body = { propagationPolicy, preconditions: { uid: metadata.uid } };
    await this.client.request("DELETE", pathOf("Job", this.#namespace, metadata.name), { body })
      .catch((error: unknown) => {
        if (!hasCode(error, 404, 409)) throw error;
      });
  }

  /** Ends a script that is still running, and gives it its grace period. */
  async stop(job: Job): Promise<void> {
    await this.remove(job, "Foreground");
    for await (const _ of poll(this.term, STOP_TIMEOUT_MS)) if (!await this.#isRunning(job)) return;
  }

  /** Removes every Job but the one to `keep`, and those that are still changing something. */
  async clear(keep: string | undefined): Promise<Job[]> {
    const query = { labelSelector: `${OWNER_LABEL}=${this.owner.metadata.uid}` };
    const { items } = await this.client.list<Job>(pathOf("Job", this.#namespace), { query });
    const running: Job[] = [];
    for (const job of items.filter(({ metadata }) => metadata.name !== keep)) {
      if (!isQueryJob(job) && await this.#isRunning(job)) running.push(job);
      else await this.remove(job);
    }
    return running;
  }

  /**
   * The same, but waits for a delete, scale or hook that an earlier controller left running, so
   * that it is neither cut short nor run twice at once.
   */
  async drain(keep: string | undefined, emit: Emit): Promise<void> {
    for await (const { number } of poll(this.term, Infinity)) {
      const [job] = await this.clear(keep);
      if (!job) return;
      const message = `Waiting for the Job ${job.metadata.name}, which an earlier cycle started`;
      if (number === 1) emit({ type: "progress", message });
    }
  }

  async #isRunning(job: Job): Promise<boolean> {
    const pod = await this.podOf(job);
    return pod !== undefined && podState(pod, "").phase === "running";
  }
}
