import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { KubeObject, Plan, Reader } from "../../../src/plugin/mod.ts";
import { concealInSecrets, warnOfUnusedFields } from "../common.ts";
import { changesOf, refusalsOf, repairRefusals, upgradeChanges } from "./changes.ts";
import { findChart } from "./chart.ts";
import { type Checked, compare } from "./compare.ts";
import { deployedCrds, SUBCHART_CRDS_LABEL } from "./crds.ts";
import type { Findings } from "./findings.ts";
import { describe, objectsOf, withClaimsKept } from "./objects.ts";
import { chartMetadata } from "./repository.ts";
import { isOwnRelease, reviewNewcomers } from "./ownership.ts";
import { type History, readHistory, type Revision } from "./release.ts";
import { type DesiredRelease, render } from "./render.ts";
import { differs, repair } from "./repair.ts";
import type { HelmSpec, Receipt } from "./spec.ts";
import {
  ATTEMPT_LABEL,
  CHART_LABEL,
  chartLabel,
  classify,
  isByHand,
  ORIGIN_LABEL,
  type ReleaseState,
} from "./release_state.ts";
import { hookDeletions } from "./hook_deletions.ts";
import { resolveValues } from "./values.ts";
import { versionsOf } from "./versions.ts";

const RELEASE_NAME =
  /^(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export async function plan(
  spec: HelmSpec,
  ctx: Reader,
  previous: Receipt | undefined,
): Promise<Plan<Receipt>> {
  warnOfUnusedFields("helm", ctx);
  const name = spec.releaseName ?? ctx.name;
  if (!RELEASE_NAME.test(name)) {
    throw new Error("a release's name is at most 53 lower-case letters, digits, '-' and '.'");
  }
  const target = { name, namespace: spec.namespace || ctx.defaultNamespace };
  const [values, chart, history] = await Promise.all([
    resolveValues(spec, ctx),
    findChart(spec, ctx),
    readHistory(target, ctx.kube),
  ]);
  const desired: DesiredRelease = { ...target, chart, values };
  const { latest } = history;

  // The stored manifest holds the live values of ignored fields, so a dropped rule needs an upgrade.
  const rules = ctx.ignore.map(({ kind = "*", name = "*", path }) => `${kind} ${name} ${path}`);
  const ruleDropped = (previous?.kept ?? []).some((rule) => !rules.includes(rule));
  const configChanged = ruleDropped ||
    (latest !== undefined && !isDeepStrictEqual(latest.config ?? {}, values.tree));
  const release = classify(latest, {
    chartDigest: chart.digest,
    chartOrigin: chart.origin,
    configChanged,
    attempt: previous?.attempt,
    recover: ctx.recover,
  });
  if (release.state === "busy") {
    throw Object.assign(new Error(release.reason), { code: "operation-pending" });
  }

  const existing = release.state === "absent" ? undefined : latest;
  const isOurs = existing && previous && previous.release === target.name &&
    (previous.namespace ?? target.namespace) === target.namespace &&
    (isOwnRelease(existing, previous) ?? CHART_LABEL in (existing.secret.metadata.labels ?? {}));
  if (existing && !isOurs && release.state !== "current") {
    await refuseOtherChart(desired, existing, ctx);
  }

  const findings = release.state === "current"
    ? await checkDrift(desired, latest!, ctx)
    : await previewUpgrade(desired, history, release, ctx);
  const crds = crdsToApply(findings.crds, spec, history, ctx);
  const needsHelm = release.state !== "current";

  const receipt: Receipt = {
    release: target.name,
    namespace: target.namespace,
    installedAt: isOurs || release.state === "current" ? latest?.info.first_deployed : undefined,
    ...(previous?.kept && { kept: previous.kept }),
  };
  const attempt = nextAttempt(latest, previous);
  return {
    id: `${target.namespace}/${target.name}`,
    config: { chart: chart.digest, values: spec.values ?? {}, files: spec.valuesFiles ?? [] },
    configChanged: ruleDropped || (configChanged && !isByHand(latest!)),
    changes: [...changesOf(crds, ctx), ...findings.changes],
    objects: findings.comparisons.map(({ object }) => object),
    crds: findings.crds.map(({ object }) => object),
    versions: await versionsOf(chart, existing && history.base, release.state === "current", ctx),
    refusals: findings.refusals,
    writesOnlyChanges: !needsHelm,
    receipt: needsHelm ? { ...receipt, attempt } : receipt,
    async apply(writer): Promise<Receipt> {
      // Helm 4 would overwrite a live CRD with the chart's, even with an older one.
      const skipCrds = spec.upgradeCRDs === true || findings.crds.some(({ uid }) => uid);
      if (skipCrds && crds.length > 0) await writer.kube.apply(crds.map(({ object }) => object));
      if (!needsHelm) {
        const drifted = findings.comparisons.filter(differs).map(({ object }) => object);
        await repair(drifted, target, latest!, writer);
        return receipt;
      }
      const { applyRelease } = await import("./apply.ts");
      const labels = { ...findings.labels, [ATTEMPT_LABEL]: attempt.id };
      const work = { ...findings, labels, desired, history, skipCrds };
      const { deployed, keptLiveValues } = await applyRelease(work, ctx, writer);
      const kept = keptLiveValues ? rules : undefined;
      return { ...receipt, installedAt: deployed.info.first_deployed, kept };
    },
  };
}

/** An upgrade to another chart deletes all that the release has, so it is only for our own. */
async function refuseOtherChart(
  { name, namespace, chart }: DesiredRelease,
  existing: Revision,
  ctx: Reader,
): Promise<void> {
  const theirs = existing.chart.metadata.name;
  const ours = (await chartMetadata(await chart.path(), ctx)).name;
  if (theirs === ours) return;
  const message = `release ${namespace}/${name} already exists, with the chart "${theirs}" and ` +
    `not "${ours}", and it is not one that Hyve tracks`;
  const hint =
    "Give the entry another helm.releaseName or namespace. If that release may be deleted, run: " +
    `helm uninstall ${name} -n ${namespace}`;
  throw Object.assign(new Error(message), { hint });
}

/** Compares with the stored manifest, which unlike a new rendering has the same random values. */
async function checkDrift(
  desired: DesiredRelease,
  deployed: Revision,
  ctx: Reader,
): Promise<Findings> {
  const objects = objectsOf(deployed.manifest, ctx);
  concealInSecrets(desired.values.substituted, objects, ctx);
  const [crds, compared] = await compareWithCrds(
    await deployedCrds(desired, deployed, ctx),
    objects,
    desired,
    ctx,
  );
  const comparisons = compared.map((it) =>
    it.expired ? { object: it.object, toApply: it.toApply } : it
  );
  const changes = changesOf(comparisons, ctx);
  const refusals = repairRefusals(comparisons);
  return { comparisons, stored: comparisons, changes, refusals, adopted: [], crds, labels: {} };
}

async function previewUpgrade(
  desired: DesiredRelease,
  history: History,
  release: ReleaseState,
  ctx: Reader,
): Promise<Findings> {
  const before = objectsOf(history.base?.manifest, ctx);
  concealInSecrets(desired.values.substituted, before, ctx);
  const rendering = await render(desired, history, ctx);
  const [[crds, comparisons], stored] = await Promise.all([
    compareWithCrds(rendering.crds, withClaimsKept(rendering.objects, before), desired, ctx),
    compare(before, desired.namespace, ctx.kube),
  ]);
  // Some charts delete a StatefulSet in a hook, in order to change what is immutable.
  const hookMayDelete = (rendering.hooks ?? history.base?.hooks ?? [])
    .some(({ events }) => events?.includes("pre-upgrade"));
  const { adopted, refusals } = await reviewNewcomers(stored, comparisons, desired, ctx.kube);
  refusals.push(...refusalsOf(comparisons, hookMayDelete));
  const changes = await upgradeChanges(stored, comparisons, ctx);
  if (changes.length === 0 || release.state === "broken") {
    const { name, namespace } = desired;
    const action = history.base ? "update" : "create";
    changes.unshift({ action, kind: "Helm release", namespace, name, note: release.reason });
  }
  changes.push(...await hookDeletions(rendering.hooks, history, desired.namespace, ctx));
  const labels = {
    [CHART_LABEL]: chartLabel(desired.chart.digest),
    ...desired.chart.origin && { [ORIGIN_LABEL]: chartLabel(desired.chart.origin) },
    [SUBCHART_CRDS_LABEL]: String(rendering.subchartsHaveCrds),
  };
  return { comparisons, stored, changes, refusals, adopted, crds, labels };
}

/** In one call, so that the host knows the kinds that the CRDs would add. */
async function compareWithCrds(
  crds: KubeObject[],
  objects: KubeObject[],
  { namespace }: DesiredRelease,
  ctx: Reader,
): Promise<[Checked[], Checked[]]> {
  const comparisons = await compare([...crds, ...objects], namespace, ctx.kube);
  return [comparisons.slice(0, crds.length), comparisons.slice(crds.length)];
}

/** The CRDs that would be written, by Helm or by us. The others that differ get a warning. */
function crdsToApply(
  crds: Checked[],
  spec: HelmSpec,
  history: History,
  ctx: Reader,
): Checked[] {
  const differing = crds.filter(differs);
  if (spec.upgradeCRDs) return differing;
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

/** The latest revision stays ours if it was, in case this attempt too is cut short. */
function nextAttempt(
  latest: Revision | undefined,
  previous: Receipt | undefined,
): NonNullable<Receipt["attempt"]> {
  const number = latest?.version ?? 0;
  const earlier = previous?.attempt;
  return earlier?.revisions.includes(number)
    ? { id: earlier.id, revisions: [number, number + 1] }
    : { id: randomUUID(), revisions: [number + 1] };
}
