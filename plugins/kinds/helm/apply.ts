import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { CommandResult, Comparison, Reader, Writer } from "../../../src/plugin/mod.ts";
import { outputOf } from "../common.ts";
import { recordUnderNewVersions } from "./api_versions.ts";
import { dropped } from "./changes.ts";
import { type Environment, environment, execHelm, timeoutFlag } from "./command.ts";
import { compare } from "./compare.ts";
import { keepIgnoredFields } from "./ignore.ts";
import { hookSecrets, objectsOf } from "./objects.ts";
import { handOver } from "./ownership.ts";
import { differs, repair } from "./repair.ts";
import type { Findings } from "./findings.ts";
import { withPostRenderer } from "./post_renderer.ts";
import { type History, isPending, markedFailed, readHistory, type Revision } from "./release.ts";
import { type DesiredRelease, releaseArguments } from "./render.ts";
import { DESCRIPTION } from "./release_state.ts";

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
  const { desired, history: { latest, base } } = work;
  if (latest && isPending(latest)) {
    writer.warn(`recovering revision ${latest.version}, which was left ${latest.info.status}`);
    await writer.kube.apply([markedFailed(latest)]);
  }
  // Helm's record needs the namespace first, and Helm 3 fails on one that it has just made itself.
  const home = work.comparisons.filter(({ object, uid }) =>
    !uid && object.kind === "Namespace" && object.metadata.name === desired.namespace
  ).map(({ object }) => object);
  if (home.length > 0) await writer.kube.apply(home);
  for (const object of [...home, ...work.adopted]) await handOver(object, desired, writer);

  const drifted = work.history.installed ? work.stored.filter(wasEdited) : [];
  // The server would refuse Helm as it refused the dry run.
  const refused = work.comparisons.filter(({ rejected }) => rejected).map(({ uid }) => uid);
  const stuck = drifted.filter(({ uid, rejected }) => rejected && refused.includes(uid));
  if (base) await repair(stuck.map(({ object }) => object), desired, base, writer);

  await recordUnderNewVersions(work.stored, work.comparisons, writer);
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
  if (drifted.length > 0) {
    const after = await compare(objectsOf(deployed.manifest, ctx), desired.namespace, writer.kube);
    await repair(after.filter(wasEdited).map(({ object }) => object), desired, deployed, writer);
  }
  return { deployed, keptLiveValues };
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
  const version = await execHelm(["version", "--short"], env, writer);
  const major = Number(outputOf(version, "Helm does not start").match(/v(\d+)/)?.[1]);
  const command = await chooseCommand(work, major);
  if (!work.history.latest && await lacksNamespace(desired, writer)) {
    command.push("--create-namespace");
  }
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
  const { desired, history: { latest, installed } } = work;
  // An upgrade would skip the install hooks, so a first install that failed is made again.
  // But only an upgrade deletes what that install made and the chart no longer has.
  const install = !installed && dropped(work.stored, work.comparisons).length === 0;
  // Helm 4 needs force to take back edited fields, and refuses it for a release that Helm 3 wrote.
  const onServer = install || latest?.apply_method === "ssa";
  const method = onServer ? ["--server-side=true", "--force-conflicts"] : ["--server-side=false"];
  const force = major < 4 ? [] : method;
  return [
    ...install ? ["install", "--replace"] : ["upgrade", "--reset-values"],
    ...await releaseArguments(desired),
    `--description=${DESCRIPTION}`,
    `--labels=${Object.entries(work.labels).map((label) => label.join("="))}`,
    ...work.skipCrds ? ["--skip-crds"] : [],
    ...force,
  ];
}

/** The host makes it only for objects that go into it, but Helm's record goes there too. */
async function lacksNamespace({ namespace }: DesiredRelease, writer: Writer): Promise<boolean> {
  const found = writer.kube.get({ apiVersion: "v1", kind: "Namespace", name: namespace });
  // Someone who may not read namespaces cannot create one either.
  return await found.then((live) => !live, () => false);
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
