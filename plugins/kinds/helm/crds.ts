// Helm installs the files of `crds/` once, and never updates them.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { KubeObject, Reader } from "../../../src/plugin/mod.ts";
import type { Revision } from "./release.ts";
import { type DesiredRelease, ownCrds, template } from "./render.ts";
import { digestOf, intoCache } from "./repository.ts";

/** A label on a revision whose CRDs cannot all be read from its own record. */
export const SUBCHART_CRDS_LABEL = "hyve.io/subchart-crds";

export async function deployedCrds(
  desired: DesiredRelease,
  deployed: Revision,
  ctx: Reader,
): Promise<KubeObject[]> {
  if (deployed.secret.metadata.labels?.[SUBCHART_CRDS_LABEL] !== "true") {
    return ownCrds(deployed, ctx);
  }
  const key = digestOf([desired.chart.digest, deployed.secret.metadata.uid]);
  const file = join(ctx.cacheDirectory, "crds", `${key}.json`);
  const cached: unknown = await readFile(file, "utf8").then(JSON.parse).catch(() => {});
  if (Array.isArray(cached)) return cached;
  const { crds } = await template(desired, { installed: true }, ctx);
  await intoCache(file, (temporary) => writeFile(temporary, JSON.stringify(crds)));
  return crds;
}
