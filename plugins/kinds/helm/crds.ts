// Helm installs the files of `crds/` once, and never updates them.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { KubeObject, Reader } from "../../../src/plugin/mod.ts";
import { type Checked, compare } from "./compare.ts";
import { describe } from "./objects.ts";
import type { History, Revision } from "./release.ts";
import { type DesiredRelease, ownCrds, template } from "./render.ts";
import { differs } from "./repair.ts";
import { digestOf, intoCache } from "./repository.ts";
import type { HelmSpec } from "./spec.ts";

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

/** In one call, so that the host knows the kinds that the CRDs would add. */
export async function compareWithCrds(
  crds: KubeObject[],
  objects: KubeObject[],
  { namespace }: DesiredRelease,
  ctx: Reader,
): Promise<[Checked[], Checked[]]> {
  try {
    const comparisons = await compare([...crds, ...objects], namespace, ctx.kube);
    return [comparisons.slice(0, crds.length), comparisons.slice(crds.length)];
  } catch (error) {
    if (crds.length === 0 || (error as { code?: string }).code !== "forbidden") throw error;
    const unchecked = crds.map((object) => ({ object, toApply: object, forbidden: true }));
    return [unchecked, await compare(objects, namespace, ctx.kube)];
  }
}

/** The CRDs that would be written, by Helm or by us. The others that differ get a warning. */
export function crdsToApply(
  crds: Checked[],
  { upgradeCRDs }: HelmSpec,
  history: History,
  ctx: Reader,
): Checked[] {
  if (crds.some(({ forbidden }) => forbidden)) {
    const reason = "RBAC does not let Hyve get and patch CustomResourceDefinitions";
    if (upgradeCRDs) throw new Error(`helm.upgradeCRDs is set, but ${reason}`);
    ctx.warn(`the CRDs of the chart's crds/ were not checked or installed, since ${reason}`);
  }
  const differing = crds.filter(differs);
  if (upgradeCRDs) return differing;
  const installing = differing.filter(({ uid }) => !uid && !history.installed);
  const left = differing.filter((crd) => !installing.includes(crd));
  if (left.length > 0) {
    const names = left.map(({ object }) => describe(object)).join(", ");
    ctx.warn(
      `the chart's crds/ differ from the cluster's (${names}), and Helm never updates them; ` +
        `set helm.upgradeCRDs: true to apply them`,
    );
  }
  return installing;
}
