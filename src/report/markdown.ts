import { describeObject } from "../model/objects.ts";
import type { Finding } from "./cycle_result.ts";
import { dataLoss } from "./diff.ts";
import { describeCycle, findingLines, totals } from "./plan.ts";
import { formatProblem } from "./problem.ts";
import type { RunResult } from "./run_result.ts";
import { printable } from "./text.ts";

/** GitHub refuses a comment of more than 65,536 characters. */
const COMMENT_LIMIT = 60_000;

/**
 * A plan as a pull-request comment. All that a user, script or server wrote stands in code, where
 * it cannot become a link, a mention or HTML.
 */
export function planMarkdown(run: RunResult): string {
  const clusters = [...run.clusters];
  const busy = clusters.filter(([, { findings }]) => findings.length > 0);
  const overview = [
    "### Hyve plan",
    `**${totals(run)}.**`,
    clusters.map(([name, cycle]) => `- ${code(name)}: ${code(describeCycle(cycle))}`).join("\n"),
    cautions(run),
  ].filter(Boolean).join("\n\n");

  const sections = [
    { title: "", blocks: blocksOf(run.general.findings) },
    ...busy.map(([name, { findings }]) => ({
      title: `#### ${code(name)}`,
      blocks: blocksOf(findings),
    })),
  ];
  // Small blocks take what they need, and the large ones share the rest.
  const blocks = sections.flatMap((section) => section.blocks).sort((a, b) => a.size - b.size);
  let room = COMMENT_LIMIT - overview.length -
    sections.map(({ title }) => title).join("\n\n").length;
  const texts = new Map(blocks.map((block, at) => {
    const text = fence(block, room / (blocks.length - at));
    room -= text.length + 2;
    return [block, text];
  }));
  const details = sections.flatMap((
    { title, blocks },
  ) => [title, ...blocks.map((b) => texts.get(b))]);
  return `${[overview, ...details].filter(Boolean).join("\n\n")}\n`;
}

interface Block {
  language: string;
  lines: string[];
  size: number;
}

function blocksOf(findings: Finding[]): Block[] {
  const problems = findings.flatMap((finding) =>
    finding.type === "warning" || finding.type === "error"
      ? `${finding.type}: ${formatProblem(finding.problem)}`.split("\n")
      : []
  );
  const diff = findings.flatMap(findingLines)
    .map(({ mark, text }) => `${mark === "~" ? "!" : mark === "!" ? "#" : mark} ${text}`);
  return Object.entries({ text: problems, diff })
    .filter(([, lines]) => lines.length > 0)
    .map(([language, lines]) => ({
      language,
      lines: lines.map(printable),
      size: lines.join().length,
    }));
}

function cautions({ clusters }: RunResult): string {
  const lines = [...clusters].flatMap(([name, { findings }]) =>
    findings.flatMap((finding) => {
      if (finding.type === "step" && finding.step.step === "delete") {
        return [`${code(name)}: the cluster would be deleted.`];
      }
      if (!("changes" in finding) || finding.type === "orphan") return [];
      return finding.changes.flatMap((change) => {
        const loss = dataLoss(change);
        return loss ? [`${code(name)}, ${code(describeObject(change))}: ${loss}`] : [];
      });
    })
  );
  return lines.length === 0
    ? ""
    : ["> [!CAUTION]", ...lines.map((line) => `> - ${line}`)].join("\n");
}

function fence({ language, lines }: Block, room: number): string {
  const ticks = backticks(lines.join("\n"), 3);
  const cut = (count: number): string => `… ${count} more lines: run "hyve diff" to see them`;
  let left = room - 2 * ticks.length - language.length - cut(lines.length).length - 3;
  const shown = lines.filter((line) => (left -= line.length + 1) >= 0);
  if (shown.length < lines.length) shown.push(cut(lines.length - shown.length));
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
