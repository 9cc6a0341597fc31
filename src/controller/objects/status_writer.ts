import type { KubeClient } from "../../kube/client/client.ts";
import { sha256 } from "../../model/hash.ts";
import { CycleResult } from "../../report/cycle_result.ts";
import { type Event, isQuery, isRemoved } from "../../report/events.ts";
import { formatProblem } from "../../report/problem.ts";
import { textLines } from "../../report/text.ts";
import { conditionOf, shorten, timestamp, withCondition } from "./conditions.ts";
import { type LiveObject, unlessGone } from "./live_object.ts";
import { CONTROLLER, pathOf } from "./names.ts";
import type { Status } from "./schemas.ts";

/** Kubernetes keeps an Event for an hour, so a lasting warning is renewed before it lapses. */
const REPEAT_AFTER_MS = 30 * 60_000;
const LONGEST_EVENT = 1024;
const MOST_EVENTS = 50;

const ACTIVITIES: Record<string, string> = {
  create: "Creating",
  delete: "Deleting",
  scale: "Scaling",
};
const EVENT_REASONS: Partial<Record<Event["type"], [type: "Normal" | "Warning", reason: string]>> =
  {
    "step.started": ["Normal", "Started"],
    "step.finished": ["Normal", "Finished"],
    "resource.drifted": ["Normal", "Applying"],
    "resource.removed": ["Normal", "Removed"],
    "resource.forgotten": ["Normal", "Forgotten"],
    "resource.skipped": ["Warning", "Skipped"],
    "cluster.finished": ["Normal", "Deleted"],
    notice: ["Normal", "Notice"],
    "resource.orphaned": ["Warning", "Orphaned"],
    warning: ["Warning", "Warning"],
    error: ["Warning", "Failed"],
  };

/** Writes one cycle's result to its object's conditions, and its events as Kubernetes Events. */
export class StatusWriter {
  readonly result = new CycleResult();
  readonly #generation: number | undefined;
  #events = 0;
  #writes: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: KubeClient,
    private readonly own: LiveObject,
    /** When each warning was last posted. It outlives the cycle. */
    private readonly posted: Map<string, number>,
  ) {
    this.#generation = own.object.metadata.generation;
    for (const [key, at] of posted) if (Date.now() - at > REPEAT_AFTER_MS) posted.delete(key);
  }

  /** Takes events that are already redacted. */
  record(event: Event): void {
    this.result.record(event);
    if (event.type === "cluster.finished" && !isRemoved(event.outcome)) return;
    const message = textLines({ ...event, cluster: undefined }).map(({ text }) => text).join("\n")
      .replace(/^(error|warning): /, "");
    if (event.type === "step.started" && !isQuery(event)) {
      this.announce(ACTIVITIES[event.step] ?? "RunningHook", message);
    }
    const ready = conditionOf(this.own.object.status, "Ready");
    if (event.type === "progress" && ready?.status === "False") {
      this.announce(ready.reason, message);
    }
    const [type, reason] = EVENT_REASONS[event.type] ?? [];
    if (type && reason && message) this.#post(type, reason, message);
  }

  /** Says what the cycle is busy with. If that fails, its conclusion is still written. */
  announce(reason: string, message: string): void {
    const update = { isTrue: false, reason, message, generation: this.#generation };
    this.#inBackground(this.own.editStatus((status) => withCondition(status, "Ready", update)));
  }

  /** `failure` is the reason to give if the cycle failed. */
  async conclude(failure: string): Promise<void> {
    await this.#writes;
    if (isRemoved(this.result.outcome)) return;
    const generation = this.#generation;
    const [reason, message] = this.#readyReason(failure);
    const failed = this.result.outcome === "failed";
    const ready = { isTrue: reason === "Reconciled", reason, message, generation };
    const error = failed
      ? { ...ready, isTrue: true }
      : { isTrue: false, reason: "NoError", message: "", generation };
    await this.own.editStatus((status) => ({
      ...this.#withHealth(withCondition(withCondition(status, "Ready", ready), "Error", error)),
      observedGeneration: generation,
    })).catch(unlessGone);
  }

  /** The condition `Healthy`. It is absent when the cycle could check no resource. */
  #withHealth(status: Status): Status {
    const { health } = this.result;
    if (health.size === 0) {
      return { ...status, conditions: status.conditions?.filter(({ type }) => type !== "Healthy") };
    }
    const unready = [...health].filter(([, { state }]) => state !== "ready");
    const isFailing = unready.some(([, { state }]) => state === "failing");
    return withCondition(status, "Healthy", {
      isTrue: unready.length === 0,
      reason: isFailing ? "Failing" : unready.length > 0 ? "Progressing" : "Ready",
      message: unready.map(([name, it]) => `${name} is ${it.state}: ${it.reason}`).join("\n"),
      generation: this.#generation,
    });
  }

  #readyReason(failure: string): [reason: string, message: string] {
    const { outcome, end, findings, problems } = this.result;
    switch (outcome) {
      case "failed": {
        const errors = problems.filter(({ type }) => type === "error");
        return [failure, errors.map(({ problem }) => formatProblem(problem)).join("\n")];
      }
      case "waiting":
        return ["Waiting", `Waiting: ${end?.reason ?? ""}`];
      case "skipped":
        return ["Paused", "spec.pause is set, so nothing is done, not even a deletion"];
      default: {
        const skipped = findings.flatMap((it) => it.type === "skip" ? it.resource : []).join(", ");
        const message = "The cluster and its resources are as declared";
        return ["Reconciled", skipped ? `${message}, except for ${skipped}` : message];
      }
    }
  }

  #post(type: "Normal" | "Warning", reason: string, text: string): void {
    const message = shorten(text, LONGEST_EVENT);
    if (type === "Warning") {
      if (this.posted.has(sha256(message))) return;
      this.posted.set(sha256(message), Date.now());
    } else if (++this.#events > MOST_EVENTS) return;
    const { apiVersion, kind, metadata: { name, namespace, uid } } = this.own.object;
    const body = {
      metadata: { generateName: `${name.slice(0, 50).replace(/\W+$/, "")}-` },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      source: { component: CONTROLLER },
      firstTimestamp: timestamp(),
      lastTimestamp: timestamp(),
      count: 1,
      type,
      reason,
      message,
    };
    this.#inBackground(this.client.request("POST", pathOf("Event", namespace), { body }));
  }

  #inBackground(write: Promise<unknown>): void {
    this.#writes = Promise.allSettled([this.#writes, write]);
  }
}
