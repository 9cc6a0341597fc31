import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { CommandResult, Comparison, Reader, Writer } from "../../../src/plugin/mod.ts";
import { outputOf } from "../common.ts";
import { dropped } from "./changes.ts";
import { type Environment, environment } from "./command.ts";
import { compare } from "./compare.ts";
import { keepIgnoredFields } from "./ignore.ts";
import { hookSecrets, objectsOf } from "./objects.ts";
import { handOver, patch } from "./patch.ts";
import type { Findings } from "./findings.ts";
import { withPostRenderer } from "./post_renderer.ts";
import { type History, isPending, markedFailed, readHistory } from "./release.ts";
import { releaseArguments, type Wanted } from "./render.ts";
import type { Receipt } from "./spec.ts";
import { DESCRIPTION } from "./standing.ts";

/** Helm gets this long past its own timeout, to record the failure and say what it waited for. */
const GRACE_MS = 30_000;
const RETRY_MS = 2000;
const NOT_ANSWERING =
  /failed calling webhook|currently unable to handle the request|received too many requests/;

export interface Work extends Findings {
  wanted: Wanted;
  history: History;
  /** Chart and values are as declared, and only live objects have drifted. */
  repair: boolean;
  /** The chart's `crds/` have been seen to. */
  skipCrds: boolean;
}

export async function applyRelease(
  work: Work,
  ctx: Reader,
  writer: Writer,
): Promise<{ keptLiveValues: boolean }> {
  const { wanted, history: { latest } } = work;
  if (latest && isPending(latest)) {
    writer.warn(`recovering revision ${latest.version}, which was left ${latest.info.status}`);
    await writer.kube.apply([markedFailed(latest)]);
  }
  const env = environment(ctx.cacheDirectory);
  // Helm's record needs the namespace first, and Helm 3 fails on one that it has just made itself.
  const home = work.comparisons.filter(({ object, uid }) =>
    !uid && object.kind === "Namespace" && object.metadata.name === wanted.namespace
  ).map(({ object }) => object);
  if (home.length > 0) await writer.kube.apply(home);
  for (const object of [...home, ...work.adopted]) await handOver(object, wanted, env, writer);

  const drifted = work.history.installed ? work.stored.filter(wasEdited) : [];
  // The server would refuse Helm as it refused the dry run.
  const refused = work.comparisons.filter(({ rejected }) => rejected).map(({ uid }) => uid);
  const stuck = drifted.filter(({ uid, rejected }) => rejected && refused.includes(uid));
  for (const { toApply } of stuck) await patch(toApply, env, writer);

  const keptLiveValues = work.comparisons.some(hasIgnoredValues);
  await runHelm(work, keptLiveValues, ctx, writer);

  // Unless it applies on the server, Helm patches a custom resource without looking at the live one.
  if (drifted.length > 0) {
    const { base } = await readHistory(wanted, writer.kube);
    const after = await compare(objectsOf(base?.manifest, ctx), wanted.namespace, writer.kube);
    for (const { toApply } of after.filter(wasEdited)) await patch(toApply, env, writer);
  }
  return { keptLiveValues };
}

export async function remove({ release, namespace }: Receipt, writer: Writer): Promise<void> {
  const from = `--namespace=${namespace || writer.defaultNamespace}`;
  const flags = ["--ignore-not-found", "--wait", from, timeoutFlag(writer.timeoutMs)];
  const env = environment(await writer.temporaryDirectory());
  const result = await helm(["uninstall", ...flags, "--", release], env, writer);
  // A chart that declares the release's own Namespace takes Helm's record with it.
  if (/with 1 error.*Failed to purge the release: .*not found/.test(result.stderr)) return;
  outputOf(result, `Helm cannot uninstall release ${release}`);
}

function wasEdited({ uid, change, rejected }: Comparison): boolean {
  return uid !== undefined && Boolean(change || rejected);
}

function hasIgnoredValues({ object, toApply }: Comparison): boolean {
  return !isDeepStrictEqual(object, toApply);
}

/** Makes one revision, or more while a webhook is not yet answering. */
async function runHelm(work: Work, edits: boolean, ctx: Reader, writer: Writer): Promise<void> {
  const { wanted } = work;
  const env = environment(ctx.cacheDirectory);
  const version = await helm(["version", "--short"], env, writer);
  const major = Number(outputOf(version, "Helm does not start").match(/v(\d+)/)?.[1]);
  const command = await chooseCommand(work, edits, major);
  if (!work.history.latest && await lacksNamespace(wanted, writer)) {
    command.push("--create-namespace");
  }
  const deadline = Date.now() + writer.timeoutMs;
  const run = (flags: string[], more: Environment): Promise<CommandResult> =>
    helm(
      [...command, timeoutFlag(deadline - Date.now()), ...flags],
      { ...env, ...more },
      writer,
      wanted.values.stdin,
    );
  const edit = (manifest: string): string =>
    keepIgnoredFields(manifest, work.comparisons, work.repair, wanted.namespace, ctx);

  for (let pause = RETRY_MS;; pause *= 2) {
    writer.progress(`helm ${command[0]}`);
    const result = edits
      ? await withPostRenderer({ major, edit }, writer, (flag, more) => run([flag], more))
      : await run([], {});
    if (result.code === 0) return;
    await concealQuotable(wanted, ctx, writer);
    if (!NOT_ANSWERING.test(result.stderr) || Date.now() + pause >= deadline) {
      outputOf(result, `helm ${command[0]} failed`);
    }
    writer.progress(`waiting for the cluster to answer: ${result.stderr.trim()}`);
    await sleep(pause, undefined, { signal: writer.signal });
  }
}

async function chooseCommand(work: Work, edits: boolean, major: number): Promise<string[]> {
  const { wanted, history: { latest, installed }, repair } = work;
  // An upgrade would skip the install hooks, so a first install that failed is made again.
  // But only an upgrade deletes what that install made and the chart no longer has.
  const install = !installed && dropped(work.stored, work.comparisons).length === 0;
  // Helm 4 needs force to take back edited fields, and refuses it for a release that Helm 3 wrote.
  const onServer = install || latest?.apply_method === "ssa";
  const method = onServer ? ["--server-side=true", "--force-conflicts"] : ["--server-side=false"];
  const force = major < 4 ? [] : method;

  // Going back to the same revision renders nothing, so generated passwords stay as they are.
  if (repair && !edits) {
    const from = `--namespace=${wanted.namespace}`;
    return ["rollback", wanted.name, String(latest!.version), from, "--no-hooks", ...force];
  }
  return [
    ...install ? ["install", "--replace"] : ["upgrade", "--reset-values"],
    ...await releaseArguments(wanted),
    `--description=${DESCRIPTION}`,
    `--labels=${Object.entries(work.labels).map((label) => label.join("="))}`,
    ...repair ? ["--no-hooks"] : [],
    ...work.skipCrds ? ["--skip-crds"] : [],
    ...force,
  ];
}

/** The host makes it only for objects that go into it, but Helm's record goes there too. */
async function lacksNamespace({ namespace }: Wanted, writer: Writer): Promise<boolean> {
  const found = writer.kube.get({ apiVersion: "v1", kind: "Namespace", name: namespace });
  // Someone who may not read namespaces cannot create one either.
  return await found.then((live) => !live, () => false);
}

/** Helm's error may quote values, including those that the failed revision generated. */
async function concealQuotable(wanted: Wanted, ctx: Reader, writer: Writer): Promise<void> {
  for (const value of wanted.values.substituted) writer.conceal(value);
  const { latest } = await readHistory(wanted, writer.kube);
  if (!latest) return;
  objectsOf(latest.manifest, ctx);
  hookSecrets(latest, ctx);
}

function helm(
  command: string[],
  env: Environment,
  writer: Writer,
  stdin?: string,
): Promise<CommandResult> {
  const timeoutMs = Math.min(writer.timeoutMs + GRACE_MS, 2 ** 31 - 1);
  return writer.exec(["helm", ...command], { env, stdin, timeoutMs });
}

function timeoutFlag(ms: number): string {
  return `--timeout=${Math.max(1, Math.ceil(ms / 1000))}s`;
}
