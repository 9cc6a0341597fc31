// Writes a release's objects in Helm's name, so that Helm can later change or remove each field.
import type { Comparison, KubeObject, Writer } from "../../../src/plugin/mod.ts";
import { isRecord } from "../common.ts";
import { MANAGER, markOf } from "./annotations.ts";
import type { Findings } from "./findings.ts";
import type { Release } from "./release.ts";
import type { Target } from "./spec.ts";

export function differs({ change, rejected }: Comparison): boolean {
  return Boolean(change || rejected);
}

/** It starts no Helm, so it renders nothing, runs no hook, and has no revision that could fail. */
export async function repair(
  objects: readonly KubeObject[],
  target: Target,
  { apply_method }: Release,
  { kube }: Writer,
): Promise<void> {
  const { labels, annotations } = markOf(target);
  const marked = objects.map((object) => ({
    ...object,
    metadata: {
      ...object.metadata,
      labels: { ...object.metadata.labels, ...labels },
      annotations: { ...object.metadata.annotations, ...annotations },
    },
  }));
  const onBehalf = { manager: MANAGER, plainCreate: apply_method !== "ssa" };
  await kube.apply(marked, target.namespace, onBehalf);
}

/**
 * What to repair before an upgrade, since the server would refuse Helm as it refused the dry run.
 * These are the stored objects: the new ones must wait for the chart's hooks.
 */
export function obstacles({ stored, comparisons }: Findings): KubeObject[] {
  const refused = new Map(
    comparisons.filter(({ uid, rejected }) => uid && rejected).map((it) => [it.uid, it.object]),
  );
  return stored.flatMap(({ object, uid, rejected, code, unknown }) => {
    const next = refused.get(uid);
    if (!next || code || unknown) return [];
    return withRolloutOf(next, object) ?? (rejected ? [object] : []);
  });
}

/** The server's defaults for a rolling update fit no other strategy, and Helm leaves them there. */
function withRolloutOf(next: KubeObject, object: KubeObject): KubeObject | undefined {
  if (next.apiVersion !== "apps/v1" || !isRecord(next.spec) || !isRecord(object.spec)) return;
  const field = next.kind === "Deployment" ? "strategy" : "updateStrategy";
  const rollout = next.spec[field];
  if (!isRecord(rollout) || (rollout.type ?? "RollingUpdate") === "RollingUpdate") return;
  return { ...object, spec: { ...object.spec, [field]: rollout } };
}
