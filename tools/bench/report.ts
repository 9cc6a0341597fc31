import { table } from "../../src/report/table.ts";
import type { Contender, Figures } from "./race.ts";
import type { Target } from "./scenarios.ts";

export interface Verdict {
  subject: string;
  measured: string;
  limit: string;
  /** `undefined` where there is no limit, or nothing was measured. */
  holds: boolean | undefined;
}

export function judge(target: Target, figures: Map<Contender, Figures>): Verdict {
  const { name, wallMs, peakMb } = figures.get(target.of)!;
  if ("mostMb" in target) {
    return {
      subject: `${name}: peak memory`,
      measured: peakMb === undefined ? "-" : `${peakMb} MB`,
      limit: `${target.mostMb} MB`,
      holds: peakMb === undefined ? undefined : peakMb < target.mostMb,
    };
  }
  const { over, most } = target;
  const ratio = wallMs / figures.get(over)!.wallMs;
  return {
    subject: `${name} / ${over.name}`,
    measured: ratio.toPrecision(ratio < 1 ? 2 : 3),
    limit: String(most ?? "-"),
    holds: most === undefined ? undefined : ratio <= most,
  };
}

export function formatFigures(figures: Figures[]): string {
  return table([
    ["RUN", "MEDIAN MS", "RANGE", "CPU MS", "PEAK MB"],
    ...figures.map(({ name, wallMs, rangeMs, cpuMs, peakMb }) => [
      name,
      wallMs.toFixed(),
      rangeMs.map((ms) => ms.toFixed()).join("-"),
      cpuMs.toFixed(),
      String(peakMb ?? "-"),
    ]),
  ]);
}

export function formatVerdicts(verdicts: Verdict[]): string {
  return table([
    ["TARGET", "MEASURED", "AT MOST", ""],
    ...verdicts.map(({ subject, measured, limit, holds }) => [
      subject,
      measured,
      limit,
      holds === undefined ? "" : holds ? "holds" : "MISSED",
    ]),
  ]);
}
