import { HyveError, type Problem } from "../../model/errors.ts";
import { CONTAINER } from "./job.ts";

export interface Pod {
  metadata: { name: string; deletionTimestamp?: string };
  spec: { containers: { name: string; image: string }[] };
  status: {
    phase?: string;
    reason?: string;
    message?: string;
    conditions?: { type: string; status: string; message?: string }[];
    containerStatuses?: {
      name: string;
      state?: {
        waiting?: { reason?: string; message?: string };
        running?: object;
        terminated?: { exitCode: number; reason?: string; message?: string };
      };
    }[];
  };
}

export type FailureReason =
  | "ImageUnavailable"
  | "PodFailed"
  | "RequirementsNotMet"
  | "ScriptFailed";

/** A Job's failure, with the `reason` of the condition that reports it. */
export class JobFailure extends HyveError {
  constructor(readonly reason: FailureReason, message: string, extra?: Omit<Problem, "message">) {
    super(message, extra);
  }
}

export type PodState =
  | { phase: "pending"; waitReason?: string }
  | { phase: "running" }
  /** Its log may still be readable. `failure` applies unless that tells how the script ended. */
  | { phase: "ended"; failure: JobFailure }
  | { phase: "unstartable"; failure: JobFailure };

const IMAGE_REASONS = /^(ErrImage|ImagePull|InvalidImageName|ImageInspect|RegistryUnavailable)/;
const CONTAINER_REASONS = /^(CreateContainer|RunContainer)/;

export function podState(pod: Pod, step: string): PodState {
  const { spec, status } = pod;
  const { waiting, running, terminated } = ofScript(status.containerStatuses)?.state ?? {};
  const image = ofScript(spec.containers)?.image;
  if (IMAGE_REASONS.test(waiting?.reason ?? "")) {
    const failure = new JobFailure(
      "ImageUnavailable",
      `Cannot pull the image ${image} for ${step}`,
      {
        detail: waiting?.message,
        hint: "Check its name, and for a private registry, imagePullSecrets in the HyveConfig.",
      },
    );
    return { phase: "unstartable", failure };
  }
  if (CONTAINER_REASONS.test(waiting?.reason ?? "") || terminated?.reason === "StartError") {
    const failure = new JobFailure("PodFailed", `Cannot start ${step} in the image ${image}`, {
      detail: (waiting ?? terminated)?.message,
      hint: "The image needs /bin/sh and the basic POSIX tools.",
    });
    return { phase: "unstartable", failure };
  }
  if (terminated || status.phase === "Failed") {
    const cause = `exit status ${terminated?.exitCode ?? "unknown"}`;
    return { phase: "ended", failure: disruptionOf(pod, step) ?? endedEarly(pod, step, cause) };
  }
  if (running) return { phase: "running" };
  const scheduling = status.conditions?.find(({ type }) => type === "PodScheduled");
  return {
    phase: "pending",
    waitReason: scheduling?.status === "False" ? scheduling.message : undefined,
  };
}

/** What Kubernetes did to the pod, if anything: such as an eviction, or its deadline. */
export function disruptionOf(pod: Pod, step: string): JobFailure | undefined {
  const { metadata, status } = pod;
  const killed = ofScript(status.containerStatuses)?.state?.terminated?.reason === "OOMKilled";
  const cause = status.reason ??
    (killed ? "out of memory" : metadata.deletionTimestamp && "deleted");
  return cause ? endedEarly(pod, step, cause) : undefined;
}

/** A webhook may inject other containers, and their statuses are sorted by name. */
function ofScript<T extends { name: string }>(containers: T[] | undefined): T | undefined {
  return containers?.find(({ name }) => name === CONTAINER);
}

function endedEarly({ metadata, status }: Pod, step: string, cause: string): JobFailure {
  const message = `The pod ${metadata.name} ended before ${step} did: ${cause}`;
  return new JobFailure("PodFailed", message, { detail: status.message });
}
