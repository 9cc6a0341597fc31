import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { KubeObject, Plan, Reader } from "../../../src/plugin/mod.ts";
import { concealInSecrets, warnOfUnusedFields } from "../common.ts";
import { changesOf, refusalsOf, upgradeChanges } from "./changes.ts";
import { findChart } from "./chart.ts";
import { type Checked, compare } from "./compare.ts";
import { deployedCrds, SUBCHART_CRDS_LABEL } from "./crds.ts";
import type { Findings } from "./findings.ts";
import { describe, objectsOf } from "./objects.ts";
import { reviewNewcomers } from "./ownership.ts";
import { type History, readHistory, type Revision } from "./release.ts";
import { render, type Wanted } from "./render.ts";
import type { HelmSpec, Receipt } from "./spec.ts";
import {
  ATTEMPT_LABEL,
  CHART_LABEL,
  chartLabel,
  classify,
  isByHand,
  type Standing,
} from "./standing.ts";
import { resolveValues } from "./values.ts";

const RELEASE_NAME =
  /^(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export async function plan(
  spec: HelmSpec,
  ctx: Reader,
  previous: Receipt | undefined,
): Promise<Plan<Receipt>> {
  warnOfUnusedFields("helm", ctx);
  if (!RELEASE_NAME.test(ctx.name)) {
    throw new Error("a release's name is at most 53 lower-case letters, digits, '-' and '.'");
  }
  const target = { name: ctx.name, namespace: spec.namespace || ctx.defaultNamespace };
  const [values, chart, history] = await Promise.all([
    resolveValues(spec, ctx),
    findChart(spec, ctx),
    readHistory(target, ctx.kube),
  ]);
  const wanted: Wanted = { ...target, chart, values };
  const { latest } = history;

  // The stored manifest holds the live values of ignored fields, so a dropped rule needs an upgrade.
  const rules = ctx.ignore.map(({ kind = "*", name = "*", path }) => `${kind} ${name} ${path}`);
  const ruleDropped = (previous?.kept ?? []).some((rule) => !rules.includes(rule));
  const configChanged = ruleDropped ||
    (latest !== undefined && !isDeepStrictEqual(latest.config ?? {}, values.tree));
  const standing = classify(latest, {
    chartDigest: chart.digest,
    configChanged,
    attempt: previous?.attempt,
    recover: ctx.recover,
  });
  if (standing.state === "busy") {
    throw Object.assign(new Error(standing.reason), { code: "operation-pending" });
  }

  const findings = standing.state === "current"
    ? await checkDrift(wanted, latest!, ctx)
    : await previewUpgrade(wanted, history, standing, ctx);
  const crds = crdsToApply(findings.crds, spec, history, ctx);
  const needsHelm = standing.state !== "current" || findings.changes.length > 0;

  const receipt: Receipt = {
    release: target.name,
    namespace: target.namespace,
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
    refusals: findings.refusals,
    receipt: needsHelm ? { ...receipt, attempt } : receipt,
    async apply(writer): Promise<Receipt> {
      // Helm 4 would overwrite a live CRD with the chart's, even with an older one.
      const skipCrds = spec.upgradeCRDs === true || findings.crds.some(({ uid }) => uid);
      if (skipCrds && crds.length > 0) await writer.kube.apply(crds.map(({ object }) => object));
      if (!needsHelm) return receipt;
      const { applyRelease } = await import("./apply.ts");
      const labels = { ...findings.labels, [ATTEMPT_LABEL]: attempt.id };
      const repair = standing.state === "current";
      const work = { ...findings, labels, wanted, history, repair, skipCrds };
      const { keptLiveValues } = await applyRelease(work, ctx, writer);
      if (keptLiveValues) return { ...receipt, kept: rules };
      return repair ? receipt : { release: target.name, namespace: target.namespace };
    },
  };
}

/** Compares with the stored manifest, which unlike a new rendering has the same random values. */
async function checkDrift(wanted: Wanted, deployed: Revision, ctx: Reader): Promise<Findings> {
  const objects = objectsOf(deployed.manifest, ctx);
  concealInSecrets(wanted.values.substituted, objects, ctx);
  const [crds, comparisons] = await compareWithCrds(
    await deployedCrds(wanted, deployed, ctx),
    objects,
    wanted,
    ctx,
  );
  const changes = changesOf(comparisons, ctx);
  const refusals = refusalsOf(comparisons, false);
  return { comparisons, stored: comparisons, changes, refusals, adopted: [], crds, labels: {} };
}

async function previewUpgrade(
  wanted: Wanted,
  history: History,
  standing: Standing,
  ctx: Reader,
): Promise<Findings> {
  const before = objectsOf(history.base?.manifest, ctx);
  concealInSecrets(wanted.values.substituted, before, ctx);
  const rendering = await render(wanted, history, ctx);
  const [[crds, comparisons], stored] = await Promise.all([
    compareWithCrds(rendering.crds, rendering.objects, wanted, ctx),
    compare(before, wanted.namespace, ctx.kube),
  ]);
  // Some charts delete a StatefulSet in a hook, in order to change what is immutable.
  const hookMayDelete = (rendering.hooks ?? history.base?.hooks ?? [])
    .some(({ events }) => events?.includes("pre-upgrade"));
  const { adopted, refusals } = await reviewNewcomers(stored, comparisons, wanted, ctx.kube);
  refusals.push(...refusalsOf(comparisons, hookMayDelete));
  const changes = await upgradeChanges(stored, comparisons, ctx);
  if (changes.length === 0 || standing.state === "broken") {
    const { name, namespace } = wanted;
    const action = history.base ? "update" : "create";
    changes.unshift({ action, kind: "Helm release", namespace, name, note: standing.reason });
  }
  const labels = {
    [CHART_LABEL]: chartLabel(wanted.chart.digest),
    [SUBCHART_CRDS_LABEL]: String(rendering.subchartsHaveCrds),
  };
  return { comparisons, stored, changes, refusals, adopted, crds, labels };
}

/** In one call, so that the host knows the kinds that the CRDs would add. */
async function compareWithCrds(
  crds: KubeObject[],
  objects: KubeObject[],
  { namespace }: Wanted,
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
  const differing = crds.filter(({ change, rejected }) => change || rejected);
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
