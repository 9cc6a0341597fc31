// The state in which a cycle leaves a cluster or a resource, as `status` and `serve` name it.
import {
  type ChangeFinding,
  type CycleResult,
  type ResourceResult,
  stateAfter,
} from "./cycle_result.ts";
import { describePlannedStep, SKIP_CAUSES } from "./text.ts";

export type ResourceState = "in-sync" | "drifted" | "failed" | "orphaned" | "waiting";

const NOT_CHECKED = { state: "waiting", reason: "not checked" } as const;

export function clusterState(
  cycle?: CycleResult,
): { state: ResourceState | "skipped"; reason?: string } {
  if (!cycle?.end) return NOT_CHECKED;
  const { outcome, reason } = cycle.end;
  if (outcome === "failed") {
    const error = cycle.problems.find(({ type }) => type === "error");
    return { state: outcome, reason: error?.problem.message ?? reason };
  }
  if (outcome === "waiting" || outcome === "skipped") return { state: outcome, reason };
  const steps = plannedSteps(cycle).join(", ");
  if (steps) return { state: "drifted", reason: `would ${steps}` };
  const byState = Map.groupBy(cycle.resources, ([, result]) => resourceState(result)?.state);
  const state = (["failed", "drifted", "orphaned", "waiting"] as const).find((it) =>
    byState.has(it)
  );
  if (!state) return { state: "in-sync" };
  const names = byState.get(state)!.map(([name]) => name).join(", ");
  return { state, reason: state === "waiting" ? `cannot check ${names}` : `${state}: ${names}` };
}

/** The worst that was found, or `undefined` for a resource that the cycle has removed. */
export function resourceState(
  result?: ResourceResult,
): { state: ResourceState; reason?: string } | undefined {
  if (!result) return NOT_CHECKED;
  const { error, findings, unchanged, paused } = result;
  if (error) return { state: "failed", reason: error.message };
  if (result.unchecked) return NOT_CHECKED;
  for (const state of ["drifted", "orphaned"] as const) {
    const finding = findings.find((finding) => stateAfter(finding) === state);
    if (finding) return { state, reason: reasonOf(finding) };
  }
  const exists = unchanged || findings.some(({ type }) => type === "apply");
  return exists ? { state: "in-sync", ...paused && { reason: SKIP_CAUSES.pause } } : undefined;
}

export function plannedSteps({ findings }: CycleResult): string[] {
  return findings.flatMap((it) => it.type === "step" ? describePlannedStep(it.step) : []);
}

export function reasonOf(finding: ChangeFinding): string {
  if (finding.type === "apply") return finding.reason;
  if (finding.type === "skip") return SKIP_CAUSES[finding.cause];
  if (finding.type === "forget") return "marked to be forgotten";
  return finding.type === "delete" ? "marked for deletion" : "no longer declared";
}
