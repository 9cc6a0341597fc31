// What Helm would make of a chart, learned without writing anything.
import type { CommandResult, KubeObject, Reader } from "../../../src/plugin/mod.ts";
import { concealInSecrets, outputOf } from "../common.ts";
import { environment } from "./command.ts";
import { hookSecrets, objectsOf } from "./objects.ts";
import { type History, isPending, type Release } from "./release.ts";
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

export async function render(
  desired: DesiredRelease,
  history: History,
  ctx: Reader,
): Promise<Rendering> {
  if (ctx.offline || (history.latest && isPending(history.latest))) {
    return await template(desired, history, ctx);
  }
  const command = ["upgrade", "--dry-run=server", "--install", "--reset-values", "--output=json"];
  const result = await helm(command, desired, ctx);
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
  return (chart.files ?? []).filter(({ name }) => CRD_FILE.test(name)).flatMap(({ name, data }) =>
    ctx.parseObjects(new TextDecoder().decode(Uint8Array.fromBase64(data ?? "")), name)
  );
}

/** Works where a dry run does not: before the chart's CRDs, or the cluster, exist. */
export async function template(
  desired: DesiredRelease,
  history: History,
  ctx: Reader,
): Promise<Rendering> {
  const command = ["template", "--include-crds", "--no-hooks"];
  if (history.installed) command.push("--is-upgrade");
  if (!ctx.offline) command.push(...await capabilities(ctx));
  // On the server, `lookup` works, but Helm 4 then insists on kinds that are served.
  let result = ctx.offline ? undefined : await helm([...command, "--dry-run=server"], desired, ctx);
  if (!result || UNSERVED_KIND.test(result.stderr)) result = await helm(command, desired, ctx);
  const output = checked(result, desired, ctx);

  const rendering: Rendering = { objects: [], crds: [], subchartsHaveCrds: false };
  for (const section of output.split(/^---\n(?=# Source: )/m).slice(1)) {
    const [, subcharts, folder] = section.match(/^# Source: [^/]+((?:\/charts\/[^/]+)*)\/(\w+)/) ??
      [];
    rendering[folder === "crds" ? "crds" : "objects"].push(...objectsOf(section, ctx));
    if (folder === "crds" && subcharts) rendering.subchartsHaveCrds = true;
  }
  concealInSecrets(desired.values.substituted, rendering.objects, ctx);
  return rendering;
}

/** `helm template` does not ask the cluster what it serves. */
async function capabilities(ctx: Reader): Promise<string[]> {
  const env = environment(ctx.cacheDirectory);
  const [version, served] = await Promise.all([
    ctx.run(["kubectl", "version", "--output=json"], { env }),
    ctx.run(["kubectl", "api-resources", "--no-headers"], { env }),
  ]);
  const { serverVersion } = JSON.parse(outputOf(version, "kubectl cannot read the version"));
  // It lists the rest even when an aggregated API is down.
  const apis = [...served.stdout.matchAll(/(\S+) +(?:true|false) +(\S+)$/gm)]
    .flatMap(([, apiVersion, kind]) => [apiVersion, `${apiVersion}/${kind}`]);
  return [`--kube-version=${serverVersion.gitVersion}`, `--api-versions=${[...new Set(apis)]}`];
}

async function helm(
  command: string[],
  desired: DesiredRelease,
  ctx: Reader,
): Promise<CommandResult> {
  const words = ["helm", ...command, ...await releaseArguments(desired)];
  const options = { env: environment(ctx.cacheDirectory), stdin: desired.values.stdin };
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
