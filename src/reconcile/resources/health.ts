// What every check says of an entry besides its drift: its health and its version.
import { explain, Interrupted } from "../../model/errors.ts";
import { describeObject, identity, refOf } from "../../model/objects.ts";
import { callKind, createReader } from "../../plugin/context.ts";
import type { Health, ObjectRef } from "../../plugin/mod.ts";
import { checkResult } from "../../plugin/results.ts";
import { kubeReads, type ResourceContext } from "./context.ts";
import type { KnownPlan } from "./entry_plan.ts";

/** That of its worst object. A thing with no objects, such as a DNS record, only has to exist. */
export function entryHealth(
  { objects, health, changes }: Pick<KnownPlan, "objects" | "health" | "changes">,
): Health {
  if (objects.length === 0 && changes.some(({ action }) => action === "create")) {
    return { state: "progressing", reason: "it does not exist" };
  }
  const unready = unreadyObjects({ objects, health });
  const worst = unready.find(({ state }) => state === "failing") ?? unready[0];
  if (!worst) return { state: "ready" };
  const more = unready.length > 1 ? ` and ${unready.length - 1} more` : "";
  return { state: worst.state, reason: `${describeObject(worst.ref)} (${worst.reason})${more}` };
}

export function unreadyObjects(
  { objects, health }: Pick<KnownPlan, "objects" | "health">,
): (Health & { ref: ObjectRef; reason: string })[] {
  return objects.map(refOf).flatMap((ref) => {
    const own = health.get(identity(ref));
    return own && own.state !== "ready" ? [{ ref, ...own }] : [];
  });
}

/** Asks the cluster nothing: the plans have seen all that it takes. */
export async function reportHealth(
  plans: readonly KnownPlan[],
  context: ResourceContext,
  { outdated }: { outdated?: boolean },
): Promise<void> {
  const { emit } = context.host.reporter;
  const newest = outdated ? await Promise.all(plans.map((it) => newestVersion(it, context))) : [];
  for (const [at, plan] of plans.entries()) {
    const resource = plan.entry.name;
    const { state: health, ...rest } = entryHealth(plan);
    emit({ type: "resource.health", resource, health, ...rest });
    const [version] = plan.managed?.versions ?? [];
    if (!version) continue;
    const { of, declared, live } = version;
    emit({ type: "resource.version", resource, of, declared, live, newest: newest[at] });
  }
}

/** A repository that does not answer says nothing about the cluster, so it is only a warning. */
async function newestVersion(
  { entry }: KnownPlan,
  context: ResourceContext,
): Promise<string | undefined> {
  const { host } = context;
  const kind = host.registry.kinds.get(entry.kind)!;
  if (kind.type !== "managed") return undefined;
  try {
    const newest = await callKind("newestVersion", entry, host, (call) => {
      const reader = createReader(call, kubeReads(entry, context));
      return kind.definition.newestVersion?.(entry.spec, reader);
    });
    checkResult("newestVersion", newest, kind);
    return newest;
  } catch (error) {
    if (error instanceof Interrupted) throw error;
    const { problem } = explain("Cannot find the newest version", error);
    host.reporter.emit({ type: "warning", resource: entry.name, ...problem });
    return undefined;
  }
}
