// What one cycle of one cluster found: a fold over its events.
import type { Problem } from "../model/errors.ts";
import type { Change, Status } from "../plugin/mod.ts";
import { diffLines } from "../report/diff.ts";
import type { Event, Outcome } from "../report/events.ts";
import { formatProblem } from "../report/problem.ts";
import { describePlannedStep, describeStep } from "../report/text.ts";
import type { Ending } from "./schedule.ts";
import type { ClusterView, DiffView, ProblemView, ResourceView } from "./http/schemas.ts";

const MAX_PROBLEMS = 50;
const WORST_FIRST = ["failed", "drifted", "orphaned", "waiting", "in-sync"] as const;

/** A resource can have several, as when it is in sync and has left an object behind. */
export interface Finding {
  state: ResourceView["state"];
  reason?: string;
  changes: Change[];
  applied?: boolean;
  removal?: boolean;
}

export class Cycle {
  /** The resources that the definition lists. Absent until the cycle has started. */
  declared?: string[];
  status?: Status;
  activity?: string;
  end?: { outcome: Outcome; reason?: string; time: string };
  readonly findings = new Map<string, Finding[]>();
  readonly plannedSteps: string[] = [];
  readonly problems: ProblemView[] = [];

  record(event: Event): void {
    switch (event.type) {
      case "cluster.started":
        this.declared = event.resources;
        this.activity = "checking";
        break;
      case "cluster.status":
        this.status = event.status;
        break;
      case "step.started":
        this.activity = describeStep(event);
        break;
      case "step.finished":
        this.activity = "checking";
        break;
      case "step.planned":
        this.plannedSteps.push(describePlannedStep(event));
        break;
      case "progress":
        this.activity = event.message;
        break;
      case "warning":
      case "error":
        addProblem(this.problems, event);
        break;
      case "cluster.finished":
        this.end = { outcome: event.outcome, reason: event.reason, time: event.time };
    }
    if (event.resource === undefined) return;
    const findings = withEvent(this.findings.get(event.resource) ?? [], event);
    if (findings.length > 0) this.findings.set(event.resource, findings);
  }

  get ending(): Ending {
    if (this.end?.outcome === "failed") return "failed";
    if (this.end?.outcome !== "waiting") return "settled";
    return this.status ? "busy" : "blocked";
  }

  get verdict(): Pick<ClusterView, "state" | "reason"> {
    const { outcome = "waiting", reason } = this.end ?? {};
    if (outcome === "failed") {
      const error = this.problems.find(({ severity }) => severity === "error");
      return { state: outcome, reason: error?.message ?? reason };
    }
    if (outcome === "waiting" || outcome === "skipped") return { state: outcome, reason };
    const steps = this.plannedSteps.join(", ");
    if (steps) return { state: "drifted", reason: `would ${steps}` };
    const state = worst([...this.findings.values()].flat())?.state ?? "in-sync";
    if (state === "in-sync") return { state };
    const names = [...this.findings].filter(([, all]) => worst(all)?.state === state);
    return { state, reason: `${state}: ${names.map(([name]) => name).join(", ")}` };
  }

  /** With the verdict, so that a cycle that failed is not taken for one that found nothing. */
  diff(cluster: string): DiffView {
    const resources = [...this.findings].flatMap(([name, findings]) =>
      findings
        .filter(({ state, reason }) => state !== "failed" && reason !== undefined)
        .map(({ state, reason, changes, applied = false }) => {
          const lines = changes.flatMap((change) => diffLines(change));
          return { name, state, reason, applied, changes, lines };
        })
    );
    const { verdict, end, problems, plannedSteps: steps } = this;
    return { cluster, ...verdict, checkedAt: end?.time, problems, steps, resources };
  }
}

export function worst(findings: readonly Finding[]): Finding | undefined {
  return findings.toSorted((a, b) =>
    WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state)
  )[0];
}

export function addProblem(
  problems: ProblemView[],
  event: Problem & { type: "warning" | "error" },
): void {
  const problem = { severity: event.type, message: event.message, text: formatProblem(event) };
  if (problems.some(({ text }) => text === problem.text)) return;
  // A flood of warnings must not crowd out the error.
  const alike = problems.filter(({ severity }) => severity === problem.severity);
  if (alike.length < MAX_PROBLEMS) problems.push(problem);
}

function withEvent(findings: Finding[], event: Event): Finding[] {
  const add = (finding: Finding): Finding[] => [...findings, finding];
  switch (event.type) {
    case "resource.unchanged":
      return add({ state: "in-sync", changes: [] });
    case "resource.drifted":
      return add({ state: "drifted", reason: event.reason, changes: event.changes });
    case "resource.applied":
      return findings.map((it) =>
        it.state === "drifted" ? { ...it, state: "in-sync", applied: true } : it
      );
    case "resource.orphaned":
      return add({ state: "orphaned", reason: "no longer declared", changes: event.changes });
    case "resource.removed": {
      const { changes, cause } = event;
      const reason = cause === "prune" ? "no longer declared" : "marked for deletion";
      if (event.dryRun) {
        return add({ state: cause === "prune" ? "orphaned" : "drifted", reason, changes });
      }
      return add({ state: "in-sync", reason, changes, applied: true, removal: true });
    }
    case "error":
      return add({ state: "failed", reason: event.message, changes: [] });
    default:
      return findings;
  }
}
