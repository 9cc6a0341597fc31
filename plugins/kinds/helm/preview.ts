// What an install or upgrade would change, and what it would fail on.
import type { Reader } from "../../../src/plugin/mod.ts";
import { concealInSecrets } from "../common.ts";
import { withServedApis } from "./api_versions.ts";
import { upgradeChanges } from "./changes.ts";
import { helmMajor } from "./command.ts";
import { compare } from "./compare.ts";
import { compareWithCrds, SUBCHART_CRDS_LABEL } from "./crds.ts";
import type { Findings } from "./findings.ts";
import { hookDeletions } from "./hook_deletions.ts";
import { objectsOf, withClaimsKept } from "./objects.ts";
import { reviewNewcomers } from "./ownership.ts";
import { helmRefusals, hookRefusals } from "./refusals.ts";
import type { History } from "./release.ts";
import { CHART_LABEL, chartLabel, ORIGIN_LABEL, type ReleaseState } from "./release_state.ts";
import { type DesiredRelease, render } from "./render.ts";

export async function previewUpgrade(
  desired: DesiredRelease,
  history: History,
  release: ReleaseState,
  ctx: Reader,
): Promise<Findings> {
  const base = history.base && await withServedApis(history.base, ctx);
  const before = objectsOf(base?.manifest, ctx);
  concealInSecrets(desired.values.substituted, before, ctx);
  const [rendering, major] = await Promise.all([render(desired, history, ctx), helmMajor(ctx)]);
  const serverSide = major >= 4 && (!history.installed || history.latest?.apply_method === "ssa");
  const [[crds, comparisons], stored] = await Promise.all([
    compareWithCrds(rendering.crds, withClaimsKept(rendering.objects, before), desired, ctx),
    compare(before, desired.namespace, ctx.kube),
  ]);
  const hookMayDelete = (rendering.hooks ?? history.base?.hooks ?? [])
    .some(({ events }) => events?.includes("pre-upgrade"));
  const { adopted, refusals } = await reviewNewcomers(stored, comparisons, desired, ctx.kube);
  refusals.push(
    ...await helmRefusals(comparisons, { serverSide, hookMayDelete, stored }, ctx.kube),
  );
  const step = history.installed ? "-upgrade" : "-install";
  const due = rendering.hooks?.filter(({ events }) => events?.some((it) => it.endsWith(step)));
  refusals.push(...hookRefusals(due ?? [], serverSide, ctx));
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
  return { comparisons, stored, changes, refusals, adopted, crds, labels, serverSide };
}
