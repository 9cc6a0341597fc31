// A cycle's result in the API's terms.
import {
  type ChangeFinding,
  type CycleResult,
  type ProblemFinding,
  type ResourceResult,
  stateAfter,
} from "../report/cycle_result.ts";
import { diffLines } from "../report/diff.ts";
import { formatProblem } from "../report/problem.ts";
import { describePlannedStep } from "../report/text.ts";
import type { ClusterView, DiffView, ProblemView, ResourceView } from "./http/schemas.ts";

/** Of each severity, so that a flood of warnings does not crowd out the error. */
const MAX_PROBLEMS = 50;
const NOT_CHECKED = { state: "waiting", reason: "not checked" } as const;

export function clusterState(cycle?: CycleResult): Pick<ClusterView, "state" | "reason"> {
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
  const state = (["failed", "drifted", "orphaned"] as const).find((state) => byState.has(state));
  if (!state) return { state: "in-sync" };
  return { state, reason: `${state}: ${byState.get(state)!.map(([name]) => name).join(", ")}` };
}

/** The worst that was found, or `undefined` for a resource that the cycle has removed. */
export function resourceState(
  result?: ResourceResult,
): Pick<ResourceView, "state" | "reason"> | undefined {
  if (!result) return NOT_CHECKED;
  const { error, findings, unchanged } = result;
  if (error) return { state: "failed", reason: error.message };
  for (const state of ["drifted", "orphaned"] as const) {
    const finding = findings.find((finding) => stateAfter(finding) === state);
    if (finding) return { state, reason: reasonOf(finding) };
  }
  const exists = unchanged || findings.some(({ type }) => type === "apply");
  return exists ? { state: "in-sync" } : undefined;
}

/** With the state, so that a cycle that failed is not taken for one that found nothing. */
export function diffView(cluster: string, cycle: CycleResult): DiffView {
  return {
    cluster,
    ...clusterState(cycle),
    checkedAt: cycle.end?.time,
    problems: problemViews(cycle.problems),
    steps: plannedSteps(cycle),
    resources: [...cycle.resources.values()].flatMap(({ findings }) => findings).map((finding) => ({
      name: finding.resource,
      state: stateAfter(finding),
      reason: reasonOf(finding),
      applied: finding.done,
      changes: finding.changes,
      lines: finding.changes.flatMap((change) => diffLines(change)),
    })),
  };
}

/** The errors and warnings, each once. */
export function problemViews(findings: readonly ProblemFinding[]): ProblemView[] {
  const views = new Map<string, ProblemView>();
  const counts = { error: 0, warning: 0 };
  for (const { type: severity, problem } of findings) {
    if (severity === "notice" || counts[severity] === MAX_PROBLEMS) continue;
    const text = formatProblem(problem);
    if (views.has(text)) continue;
    views.set(text, { severity, message: problem.message, text });
    counts[severity]++;
  }
  return [...views.values()];
}

function plannedSteps({ findings }: CycleResult): string[] {
  return findings.flatMap((it) => it.type === "step" ? describePlannedStep(it.step) : []);
}

function reasonOf(finding: ChangeFinding): string {
  if (finding.type === "apply") return finding.reason;
  return finding.type === "delete" ? "marked for deletion" : "no longer declared";
}
