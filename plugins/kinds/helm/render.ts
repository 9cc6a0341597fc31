// What Helm would make of a chart, learned without writing anything.
import type { CommandResult, KubeObject, Reader } from "../../../src/plugin/mod.ts";
import { concealInSecrets, outputOf } from "../common.ts";
import { type Environment, environment, helmMajor } from "./command.ts";
import { documentsOf, hookSecrets, isHook, objectsOf } from "./objects.ts";
import { withPostRenderer } from "./post_renderer.ts";
import { type History, isPending, type Release, textOf } from "./release.ts";
import type { Chart } from "./repository.ts";
import type { Target } from "./spec.ts";
import type { ResolvedValues } from "./values.ts";

/** The release as it is declared. */
export interface DesiredRelease extends Target {
  chart: Chart;
  values: ResolvedValues;
}

export interface Rendering {
  objects: KubeObject[];
  /** Those of `crds/`, in the chart and in its enabled subcharts. */
  crds: KubeObject[];
  /** A stored release has the chart's own files, but not its subcharts'. */
  subchartsHaveCrds: boolean;
  /** Unknown when `helm template` had to do. */
  hooks?: Release["hooks"];
}

const CRD_FILE = /^crds\/.*\.(ya?ml|json)$/i;
/** The kinds of some objects are not served yet. */
const UNSERVED_KIND = /no matches for kind|ensure CRDs are installed/;
const CRDS_FORBIDDEN = /customresourcedefinitions\S* "[^"]*" is forbidden/;
/** By it, Helm 4 tells from which template a post-rendered object came. */
const FILE_ANNOTATION = "postrenderer.helm.sh/postrender-filename";

export async function render(
  desired: DesiredRelease,
  history: History,
  ctx: Reader,
): Promise<Rendering> {
  if (ctx.offline || (history.installed && isPending(history.latest!))) {
    return await template(desired, history, ctx);
  }
  const command = history.installed
    ? ["upgrade", "--dry-run=server", "--reset-values"]
    : ["install", "--dry-run=server"];
  const result = await helm([...command, "--output=json"], desired, ctx);
  if (result.code !== 0 && UNSERVED_KIND.test(result.stderr)) {
    return await template(desired, history, ctx);
  }
  const output = checked(result, desired, ctx);
  // Helm may print messages of its own first.
  const release: Release = JSON.parse(output.split("\n").findLast((line) => line[0] === "{")!);
  const objects = objectsOf(release.manifest, ctx);
  concealInSecrets(desired.values.substituted, [...objects, ...hookSecrets(release, ctx)], ctx);
  const { hooks } = release;
  if (release.chart.metadata.dependencies?.length) {
    return { ...await template(desired, history, ctx), objects, hooks };
  }
  return { objects, hooks, crds: ownCrds(release, ctx), subchartsHaveCrds: false };
}

export function ownCrds({ chart }: Release, ctx: Reader): KubeObject[] {
  return (chart.files ?? []).filter(({ name }) => CRD_FILE.test(name))
    .flatMap((file) => ctx.parseObjects(textOf(file), file.name));
}

/** Works where a dry run does not: before the chart's CRDs, or the cluster, exist. */
export async function template(
  desired: DesiredRelease,
  history: History,
  ctx: Reader,
): Promise<Rendering> {
  const command = ["template", "--include-crds", "--no-hooks"];
  if (history.installed) command.push("--is-upgrade");
  const output = ctx.offline
    ? checked(await helm(command, desired, ctx), desired, ctx)
    : await templateOnServer(command, desired, ctx);

  const rendering: Rendering = { objects: [], crds: [], subchartsHaveCrds: false };
  for (const section of output.split(/^---\n(?=# Source: )/m).slice(1)) {
    const [, subcharts, folder] = section.match(/^# Source: [^/]+((?:\/charts\/[^/]+)*)\/(\w+)/) ??
      [];
    rendering[folder === "crds" ? "crds" : "objects"].push(
      ...objectsOf(section, ctx).map(withoutFileAnnotation),
    );
    if (folder === "crds" && subcharts) rendering.subchartsHaveCrds = true;
  }
  concealInSecrets(desired.values.substituted, rendering.objects, ctx);
  return rendering;
}

/** Helm asks the cluster for `.Capabilities` and `lookup`, as it does in a real run. */
async function templateOnServer(
  template: string[],
  desired: DesiredRelease,
  ctx: Reader,
): Promise<string> {
  const major = await helmMajor(ctx);
  const command = [...template, "--dry-run=server", ...major < 4 ? ["--validate"] : []];
  let result = await helm(command, desired, ctx);
  // Only for an install does Helm read the live CRDs.
  if (CRDS_FORBIDDEN.test(result.stderr)) {
    result = await helm([...command, "--is-upgrade"], desired, ctx);
  }
  if (!UNSERVED_KIND.test(result.stderr)) return checked(result, desired, ctx);

  // Helm insists on kinds that are served, so the objects are taken from it before it looks.
  let taken = "";
  const edit = (manifest: string): string => (taken = manifest, "# no objects");
  const run = (flag: string, env: Environment): Promise<CommandResult> =>
    helm([...command, flag], desired, ctx, env);
  const rest = checked(await withPostRenderer({ major, edit }, ctx, run), desired, ctx);
  const documents = documentsOf(taken).filter((document) => !isHook(document, ctx));
  return [rest, "# Source: chart/templates\n", ...documents].join("\n---\n");
}

function withoutFileAnnotation(object: KubeObject): KubeObject {
  const { annotations } = object.metadata;
  if (annotations?.[FILE_ANNOTATION] === undefined) return object;
  delete annotations[FILE_ANNOTATION];
  if (Object.keys(annotations).length === 0) delete object.metadata.annotations;
  return object;
}

async function helm(
  command: string[],
  desired: DesiredRelease,
  ctx: Reader,
  env: Environment = {},
): Promise<CommandResult> {
  const words = ["helm", ...command, ...await releaseArguments(desired)];
  const options = {
    env: { ...environment(ctx.cacheDirectory), ...env },
    stdin: desired.values.stdin,
  };
  const result = await ctx.run(words, options);
  if (!result.stderr.includes("invalid ownership metadata")) return result;
  // This writes nothing, and the plan judges for itself what may change hands.
  const again = await ctx.run([...words, "--take-ownership"], options);
  return again.stderr.includes("unknown flag") ? result : again;
}

export async function releaseArguments(desired: DesiredRelease): Promise<string[]> {
  const { name, namespace, chart, values } = desired;
  return [name, await chart.path(), `--namespace=${namespace}`, ...values.flags];
}

function checked(result: CommandResult, desired: DesiredRelease, ctx: Reader): string {
  // The error may quote a value, and with no objects nobody can tell which were a Secret's.
  if (result.code !== 0) { for (const value of desired.values.substituted) ctx.conceal(value); }
  return outputOf(result, "Helm cannot render the chart");
}
