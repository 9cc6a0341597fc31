// Writes a release's objects in Helm's name, so that Helm can later change or remove each field.
import type { Comparison, KubeObject, Writer } from "../../../src/plugin/mod.ts";
import { MANAGER, markOf } from "./annotations.ts";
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
