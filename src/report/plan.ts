import type { Change } from "../plugin/mod.ts";
import type { CycleResult, Finding } from "./cycle_result.ts";
import { type DiffLine, diffLines } from "./diff.ts";
import type { RunResult } from "./run_result.ts";
import type { Paint, Style } from "./style.ts";
import { describeOutcome } from "./summary.ts";
import { describePlannedStep, printable } from "./text.ts";

const STYLES: Record<DiffLine["mark"], Style | undefined> = {
  "+": "green",
  "-": "red",
  "~": "yellow",
  "!": "bold",
  " ": undefined,
};

const REASONS = {
  delete: "marked for deletion",
  prune: "orphaned, would be pruned",
  orphan: "orphaned, left in place",
};

/** What `hyve diff` prints. Warnings and errors have gone to standard error by then. */
export function planText(run: RunResult, paint: Paint): string {
  const sections = [...run.clusters].map(([name, cycle]) => {
    const lines = cycle.findings.flatMap(findingLines).map(({ mark, text }) =>
      paint(STYLES[mark], printable(`${mark} ${text}`).trimEnd())
    );
    return [paint("bold", printable(`${name}: ${describeCycle(cycle)}`)), ...lines].join("\n");
  });
  return [...sections, paint("bold", `Plan: ${totals(run)}.\n`)].join("\n\n");
}

/** `2 to create, 1 to update, 0 to delete`, counted in objects. */
export function totals(run: RunResult): string {
  const cycles = [...run.clusters.values()];
  const findings = cycles.flatMap((cycle) => cycle.findings);
  const changes = (...types: Finding["type"][]): Change[] =>
    findings.flatMap((it) => "changes" in it && types.includes(it.type) ? it.changes : []);
  const planned = changes("apply", "delete", "prune");
  const others = {
    "orphaned": changes("orphan").length,
    "step(s) to run": findings.filter(({ type }) => type === "step").length,
    "cluster(s) waiting": cycles.filter(({ end }) => end?.outcome === "waiting").length,
    "cluster(s) failed": cycles.filter(({ end }) => end?.outcome === "failed").length,
  };
  return [
    ...["create", "update", "delete"].map((action) =>
      `${planned.filter((change) => change.action === action).length} to ${action}`
    ),
    ...Object.entries(others).filter(([, count]) => count > 0).map(([what, n]) => `${n} ${what}`),
  ].join(", ");
}

export function describeCycle({ outcome, end, changed, unchanged }: CycleResult): string {
  const counts = changed + unchanged > 0 &&
    `${changed} resource(s) with drift, ${unchanged} unchanged`;
  const aside = end?.reason ?? counts;
  return describeOutcome(outcome, true) + (aside ? ` (${aside})` : "");
}

export function findingLines(finding: Finding): DiffLine[] {
  if (finding.type === "step") {
    const { step } = finding.step;
    const mark = step === "create" ? "+" : step === "delete" || step === "forget" ? "-" : "~";
    return [{ mark, text: `would ${describePlannedStep(finding.step)}` }];
  }
  if ("problem" in finding) {
    const subject = finding.resource ? `resource ${finding.resource}: ` : "";
    return finding.type === "notice"
      ? [{ mark: " ", text: subject + finding.problem.message }]
      : [];
  }
  const lines = finding.changes.flatMap((change): DiffLine[] => {
    const shown = diffLines(change);
    // An orphan is listed, but nothing happens to it.
    return finding.type === "orphan" ? [{ mark: "!", text: shown[0]!.text }] : shown;
  });
  const reason = finding.type === "apply" ? finding.reason : REASONS[finding.type];
  return [
    { mark: " ", text: `resource ${finding.resource}: ${reason}` },
    ...lines.map(({ mark, text }) => ({ mark, text: `  ${text}` })),
  ];
}
