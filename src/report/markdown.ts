import { describeObject } from "../model/objects.ts";
import { blockOf } from "./block.ts";
import type { Finding } from "./cycle_result.ts";
import { dataLoss, type DiffLine } from "./diff.ts";
import { type Group, groupFindings } from "./group.ts";
import { describeMember, outcomes, totals } from "./plan.ts";
import { formatProblem } from "./problem.ts";
import { byStage, type RunResult } from "./run_result.ts";
import { printable } from "./text.ts";

/** GitHub refuses a comment of more than 65,536 characters. */
const COMMENT_LIMIT = 60_000;

/** The lines of a code block. Those that are `kept` stay, however little room there is. */
interface Fence {
  language: string;
  lines: { text: string; kept: boolean }[];
}

/**
 * A plan as a pull-request comment. All that a user, script or server wrote stands in code, where
 * it cannot become a link, a mention or HTML.
 */
export function planMarkdown(run: RunResult, full = false): string {
  const stages = byStage(run).map(({ title, clusters }) => ({
    title,
    groups: groupFindings(clusters),
  }));
  const overview = [
    "### Hyve plan",
    `**${totals(run)}.**`,
    outcomes(run.clusters).map(([text, names]) => `- ${code(names.join(", "))}: ${code(text)}`)
      .join("\n"),
    cautions(stages.flatMap(({ groups }) => groups)),
  ].filter(Boolean).join("\n\n");
  const sections = [
    { title: "", fences: fencesOf(run.general.findings, full) },
    ...stages.flatMap(({ title, groups }) => [
      { title: title ? `### ${code(title)}` : "", fences: [] },
      ...groups.map((group) => ({ title: titleOf(group), fences: fencesOf(group.findings, full) })),
    ]),
  ];

  // What may not be cut comes first. Then small fences take what they need, and large ones share.
  const fences = sections.flatMap(({ fences }) => fences)
    .map((fence) => ({
      fence,
      least: render(fence, 0).length,
      whole: render(fence, Infinity).length,
    }))
    .sort((a, b) => a.whole - a.least - (b.whole - b.least));
  let room = COMMENT_LIMIT - overview.length -
    sections.map(({ title }) => title).join("\n\n").length -
    fences.reduce((sum, { least }) => sum + least + 2, 0);
  const texts = new Map(fences.map(({ fence, least }, at) => {
    const text = render(fence, room / (fences.length - at));
    room -= text.length - least;
    return [fence, text];
  }));
  const details = sections.flatMap((
    { title, fences },
  ) => [title, ...fences.map((it) => texts.get(it))]);
  return `${[overview, ...details].filter(Boolean).join("\n\n")}\n`;
}

function titleOf(group: Group): string {
  const count = group.clusters.length;
  return count === 1 ? `#### ${members(group)}` : `#### ${count} clusters\n\n${members(group)}`;
}

function members({ clusters }: Group): string {
  return code(clusters.map(describeMember).join(", "));
}

function fencesOf(findings: Finding[], full: boolean): Fence[] {
  const problems = findings.flatMap((finding) =>
    finding.type === "warning" || finding.type === "error"
      ? `${finding.type}: ${formatProblem(finding.problem)}`.split("\n")
      : []
  ).map((text) => ({ text: printable(text), kept: false }));
  const marked = (lines: DiffLine[], kept: boolean): Fence["lines"] =>
    lines.map(({ mark, text }) => ({
      text: printable(`${mark === "~" ? "!" : mark === "!" ? "#" : mark} ${text}`),
      kept,
    }));
  const diff = findings.map((finding) => blockOf(finding, full)).flatMap(({ head, body }) => [
    ...marked(head, head.some(({ mark }) => mark === "-")),
    ...marked(body, false),
  ]);
  return [{ language: "text", lines: problems }, { language: "diff", lines: diff }]
    .filter(({ lines }) => lines.length > 0);
}

function cautions(groups: readonly Group[]): string {
  const lines = groups.flatMap((group) =>
    group.findings.flatMap((finding) => {
      if (finding.type === "step" && finding.step.step === "delete") {
        return [`${members(group)}: the cluster would be deleted.`];
      }
      if (!("changes" in finding) || finding.type === "orphan" || finding.type === "skip") {
        return [];
      }
      return finding.changes.flatMap((change) => {
        const loss = dataLoss(change);
        return loss ? [`${members(group)}, ${code(describeObject(change))}: ${loss}`] : [];
      });
    })
  );
  return lines.length === 0
    ? ""
    : ["> [!CAUTION]", ...lines.map((line) => `> - ${line}`)].join("\n");
}

/** `room` is for the lines that may be cut. */
function render({ language, lines }: Fence, room: number): string {
  const ticks = backticks(lines.map(({ text }) => text).join("\n"), 3);
  const shown = lines.filter(({ text, kept }) => kept || (room -= text.length + 1) >= 0)
    .map(({ text }) => text);
  const cut = lines.length - shown.length;
  if (cut > 0) shown.push(`… ${cut} more lines: run "hyve diff" to see them`);
  return [ticks + language, ...shown, ticks].join("\n");
}

function code(text: string): string {
  const ticks = backticks(text, 1);
  const padding = ticks.length > 1 ? " " : "";
  return ticks + padding + printable(text) + padding + ticks;
}

/** More backticks than the text has in a row, so that it cannot end its own quoting. */
function backticks(text: string, least: number): string {
  const runs = text.match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((most, run) => Math.max(most, run.length + 1), least));
}
