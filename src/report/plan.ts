import { type DiffLine, diffLines } from "./diff.ts";
import type { Paint, Style } from "./style.ts";
import { describeOutcome } from "./summary.ts";
import type { ClusterTally, Finding, Tally } from "./tally.ts";
import { describePlannedStep, printable } from "./text.ts";

const STYLES: Record<DiffLine["mark"], Style | undefined> = {
  "+": "green",
  "-": "red",
  "~": "yellow",
  "!": "bold",
  " ": undefined,
};

/** What `hyve diff` prints. Warnings and errors have gone to standard error by then. */
export function planText(tally: Tally, paint: Paint): string {
  const sections = [...tally.clusters.values()].map((cluster) => {
    const lines = cluster.findings.flatMap(findingLines).map(({ mark, text }) =>
      paint(STYLES[mark], printable(`${mark} ${text}`).trimEnd())
    );
    return [paint("bold", printable(`${cluster.name}: ${verdict(cluster)}`)), ...lines].join("\n");
  });
  return [...sections, paint("bold", `Plan: ${tally.totals()}.\n`)].join("\n\n");
}

export function verdict(cluster: ClusterTally): string {
  const { reason, changed, unchanged } = cluster;
  const counts = changed + unchanged > 0 &&
    `${changed} resource(s) with drift, ${unchanged} unchanged`;
  const aside = reason ?? counts;
  return describeOutcome(cluster, true) + (aside ? ` (${aside})` : "");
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
  return [
    { mark: " ", text: `resource ${finding.resource}: ${finding.why}` },
    ...lines.map(({ mark, text }) => ({ mark, text: `  ${text}` })),
  ];
}
