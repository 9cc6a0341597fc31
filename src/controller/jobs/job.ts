import { randomBytes } from "node:crypto";
import { sha256 } from "../../model/hash.ts";
import type { Script } from "../../module/executor.ts";
import { isQuery } from "../../report/events.ts";
import type { CustomObject, HyveConfig } from "../objects/schemas.ts";
import { INPUT, PRIVATE, WORK } from "./payload.ts";

export const CONTAINER = "script";
/** The ClusterDefinition whose cycle started the Job. */
export const OWNER_LABEL = "hyve.io/cluster-uid";
export const STEP_LABEL = "hyve.io/step";

const HOUR = 3600;

export interface Job {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    labels?: Record<string, string>;
    deletionTimestamp?: string;
  };
  spec: { suspend?: boolean };
  status?: { conditions?: { type: string; status: string; message?: string }[] };
}

/** With an attempt, the name is the same in every replica and after every restart. */
export function jobName({ metadata }: CustomObject, step: string, attempt?: string): string {
  const suffix = attempt ? sha256(`${metadata.uid} ${attempt}`) : randomBytes(5).toString("hex");
  return `${slug(metadata.name, 30)}-${slug(step, 20)}-${suffix.slice(0, 10)}`;
}

/** It changes nothing, so one that is left over can simply be stopped. */
export function isQueryJob({ metadata }: Job): boolean {
  return isQuery({ step: metadata.labels?.[STEP_LABEL] ?? "" });
}

export function isFinished({ status }: Job): boolean {
  const final = ["Complete", "Failed"];
  return !!status?.conditions?.some(({ type, status }) =>
    final.includes(type) && status === "True"
  );
}

export interface JobPlan {
  name: string;
  owner: CustomObject;
  script: Script;
  image: string;
  secrets: string[];
  pullSecrets: HyveConfig["imagePullSecrets"];
}

/**
 * It starts suspended, so that its Secrets can be made its dependents before its pod needs them. It
 * has no owner itself: a foreground deletion of the definition would stop the Job that deletes.
 */
export function jobManifest({ name, owner, script, image, secrets, pullSecrets }: JobPlan): object {
  const labels = {
    "app.kubernetes.io/managed-by": "hyve",
    "hyve.io/cluster": slug(owner.metadata.name, 63),
    [OWNER_LABEL]: owner.metadata.uid,
    [STEP_LABEL]: script.module ? slug(script.step, 63) : "hook",
  };
  const mode = script.collectKubeconfig ? "withhold" : "log";
  const container = {
    name: CONTAINER,
    image,
    command: ["/bin/sh", `${INPUT}/run`, name, mode],
    securityContext: {
      allowPrivilegeEscalation: false,
      seccompProfile: { type: "RuntimeDefault" },
    },
    volumeMounts: [
      { name: "input", mountPath: INPUT, readOnly: true },
      { name: "private", mountPath: PRIVATE },
      { name: "work", mountPath: WORK },
    ],
  };
  const sources = secrets.map((name) => ({ secret: { name } }));
  const pod = {
    restartPolicy: "Never",
    // On the pod rather than the Job, whose deadline would delete the log with the outputs.
    activeDeadlineSeconds: Math.ceil(script.timeoutMs / 1000),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    imagePullSecrets: pullSecrets.map((name) => typeof name === "string" ? { name } : name),
    containers: [container],
    volumes: [
      { name: "input", projected: { defaultMode: 0o444, sources } },
      { name: "private", emptyDir: { medium: "Memory" } },
      { name: "work", emptyDir: {} },
    ],
  };
  const annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" };
  return {
    metadata: { name, labels },
    spec: {
      suspend: true,
      backoffLimit: 0,
      // For when no controller returns. A create's log may hold outputs that are not yet stored.
      ttlSecondsAfterFinished: script.attempt ? 7 * 24 * HOUR : HOUR,
      template: { metadata: { labels, annotations }, spec: pod },
    },
  };
}

export function secretManifest(name: string, { metadata }: Job, data: object): object {
  const owner = { apiVersion: "batch/v1", kind: "Job", name: metadata.name, uid: metadata.uid };
  return {
    metadata: { name, labels: metadata.labels, ownerReferences: [owner] },
    immutable: true,
    data,
  };
}

function slug(text: string, length: number): string {
  const plain = text.toLowerCase().replace(/[^a-z\d]+/g, "-").slice(0, length);
  return plain.replace(/^-|-$/g, "") || "step";
}
