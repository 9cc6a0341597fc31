import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type {
  CommandResult,
  Comparison,
  KubeObject,
  Reader,
  Writer,
} from "../../../src/plugin/mod.ts";
import { outputOf } from "../common.ts";
import { recordUnderNewVersions, storeServedApis } from "./api_versions.ts";
import { type Environment, environment, execHelm, helmMajor, timeoutFlag } from "./command.ts";
import { compare } from "./compare.ts";
import type { Findings } from "./findings.ts";
import { keepIgnoredFields } from "./ignore.ts";
import { hookSecrets, objectsOf, refOf } from "./objects.ts";
import { handOver } from "./ownership.ts";
import { withPostRenderer } from "./post_renderer.ts";
import {
  type History,
  isPending,
  listRecords,
  readHistory,
  recordOf,
  type Revision,
} from "./release.ts";
import { DESCRIPTION } from "./release_state.ts";
import { type DesiredRelease, releaseArguments } from "./render.ts";
import { differs, obstacles, repair } from "./repair.ts";

/** As many as `helm upgrade` keeps. */
const MOST_REVISIONS = 10;
const RETRY_MS = 2000;
const NOT_ANSWERING =
  /failed calling webhook|currently unable to handle the request|received too many requests/;

export interface Work extends Findings {
  desired: DesiredRelease;
  history: History;
  /** The chart's `crds/` have been seen to. */
  skipCrds: boolean;
}

export async function applyRelease(
  work: Work,
  ctx: Reader,
  writer: Writer,
): Promise<{ deployed: Revision; keptLiveValues: boolean }> {
  const { desired, history: { installed } } = work;
  const base = await recoverPending(work.history, writer);
  if (base && installed) {
    await storeServedApis(base, writer);
    await repair(obstacles(work), desired, base, writer);
  }
  for (const object of [...await makeNamespace(work, writer), ...work.adopted]) {
    await handOver(object, desired, writer);
  }

  await recordUnderNewVersions(work.comparisons, writer);
  const keptLiveValues = work.comparisons.some(hasIgnoredValues);
  await runHelm(work, keptLiveValues, ctx, writer);
  // Helm ends with 0 even if it could not write its record.
  const { latest: deployed } = await readHistory(desired, writer.kube);
  if (deployed?.info.status !== "deployed") {
    throw new Error(
      `Helm gave no error, but its revision is ${deployed?.info.status ?? "missing"}`,
    );
  }

  // Unless it applies on the server, Helm patches a custom resource without looking at the live one.
  // One that it adopts is not patched at all.
  const stored = new Set(work.stored.map(({ uid }) => uid));
  const adopts = work.comparisons.some(({ uid }) => uid && !stored.has(uid));
  if (!work.serverSide && (adopts || work.stored.some((it) => !installed || wasEdited(it)))) {
    const after = await compare(objectsOf(deployed.manifest, ctx), desired.namespace, writer.kube);
    await repair(after.filter(wasEdited).map(({ object }) => object), desired, deployed, writer);
  }
  return { deployed, keptLiveValues };
}

/** Marks a pending revision as failed, from which Helm is willing to go on. Gives the base. */
async function recoverPending(
  { latest, base }: History,
  writer: Writer,
): Promise<Revision | undefined> {
  if (!latest || !isPending(latest)) return base;
  writer.warn(`recovering revision ${latest.version}, which was left ${latest.info.status}`);
  const failed = {
    ...latest,
    info: { ...latest.info, status: "failed", description: "Interrupted" },
  };
  await writer.kube.apply([recordOf(failed)]);
  return base === latest ? failed : base;
}

/**
 * Helm's record needs the namespace first, and Helm 3 fails on one that it has just made itself.
 * Gives the Namespace if it is one of the chart's objects.
 */
async function makeNamespace(
  { desired, history, comparisons }: Work,
  writer: Writer,
): Promise<KubeObject[]> {
  const bare = { apiVersion: "v1", kind: "Namespace", metadata: { name: desired.namespace } };
  // Someone who may not read namespaces cannot create one either.
  if (history.latest || await writer.kube.get(refOf(bare)).catch(() => bare)) return [];
  const declared = comparisons.map(({ object }) => object)
    .filter(({ kind, metadata }) => kind === bare.kind && metadata.name === desired.namespace);
  await writer.kube.apply([declared[0] ?? bare]);
  return declared;
}

function wasEdited(comparison: Comparison): boolean {
  return comparison.uid !== undefined && differs(comparison);
}

function hasIgnoredValues({ object, toApply }: Comparison): boolean {
  return !isDeepStrictEqual(object, toApply);
}

/** Makes one revision, or more while a webhook is not yet answering. */
async function runHelm(work: Work, edits: boolean, ctx: Reader, writer: Writer): Promise<void> {
  const { desired } = work;
  const env = environment(ctx.cacheDirectory);
  const major = await helmMajor(ctx);
  const command = await chooseCommand(work, major);
  const deadline = Date.now() + writer.timeoutMs;
  const run = (flags: string[], more: Environment): Promise<CommandResult> =>
    execHelm(
      [...command, timeoutFlag(deadline - Date.now()), ...flags],
      { ...env, ...more },
      writer,
      desired.values.stdin,
    );
  const edit = (manifest: string): string =>
    keepIgnoredFields(manifest, work.comparisons, desired.namespace, ctx);

  for (let pause = RETRY_MS;; pause *= 2) {
    if (!work.history.installed) await pruneRevisions(desired, writer);
    writer.progress(`helm ${command[0]}`);
    const result = edits
      ? await withPostRenderer({ major, edit }, writer, (flag, more) => run([flag], more))
      : await run([], {});
    if (result.code === 0) return;
    await concealQuotable(desired, ctx, writer);
    if (!NOT_ANSWERING.test(result.stderr) || Date.now() + pause >= deadline) {
      outputOf(result, `helm ${command[0]} failed`);
    }
    writer.progress(`waiting for the cluster to answer: ${result.stderr.trim()}`);
    await sleep(pause, undefined, { signal: writer.signal });
  }
}

async function chooseCommand(work: Work, major: number): Promise<string[]> {
  const { desired, history, serverSide } = work;
  // Helm 4 needs force to take back edited fields, and refuses it for a release that Helm 3 wrote.
  const method = serverSide ? ["--server-side=true", "--force-conflicts"] : ["--server-side=false"];
  return [
    // An upgrade would skip the install hooks, so a first install that failed is made again.
    ...history.installed ? ["upgrade", "--reset-values"] : ["install", "--replace"],
    ...await releaseArguments(desired),
    `--description=${DESCRIPTION}`,
    `--labels=${Object.entries(work.labels).map((label) => label.join("="))}`,
    ...work.skipCrds ? ["--skip-crds"] : [],
    ...major < 4 ? [] : method,
  ];
}

/** Makes room for one more revision, which `helm install` never does. */
async function pruneRevisions(desired: DesiredRelease, { kube }: Writer): Promise<void> {
  const records = await listRecords(desired, kube);
  for (const record of records.slice(MOST_REVISIONS - 1)) await kube.delete(refOf(record));
}

/** Helm's error may quote values, including those that the failed revision generated. */
async function concealQuotable(
  desired: DesiredRelease,
  ctx: Reader,
  writer: Writer,
): Promise<void> {
  for (const value of desired.values.substituted) writer.conceal(value);
  const { latest } = await readHistory(desired, writer.kube);
  if (!latest) return;
  objectsOf(latest.manifest, ctx);
  hookSecrets(latest, ctx);
}
