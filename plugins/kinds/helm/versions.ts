import type { Reader, Version } from "../../../src/plugin/mod.ts";
import { findChart } from "./chart.ts";
import type { Release } from "./release.ts";
import { type Chart, chartMetadata } from "./repository.ts";
import type { HelmSpec } from "./spec.ts";

type Versioned = Pick<Release["chart"]["metadata"], "version" | "appVersion">;

/** A release that is `current` was made from this very chart, so Helm need not be started. */
export async function versionsOf(
  chart: Chart,
  deployed: Release | undefined,
  current: boolean,
  ctx: Reader,
): Promise<Version[]> {
  const live = deployed?.chart.metadata;
  const { version, appVersion } = current && live ? live : await metadataOf(chart, ctx);
  return [
    { of: "chart", declared: version, live: live?.version },
    ...appVersion ? [{ of: "app", declared: appVersion, live: live?.appVersion }] : [],
  ];
}

/** What Helm would choose if the entry named no version. */
export async function newestVersion(spec: HelmSpec, ctx: Reader): Promise<string> {
  return (await metadataOf(await findChart({ ...spec, version: undefined }, ctx), ctx)).version;
}

function metadataOf(chart: Chart, ctx: Reader): Promise<Versioned> {
  return ctx.once(`metadata ${chart.digest}`, async () => chartMetadata(await chart.path(), ctx));
}
