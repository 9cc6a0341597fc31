import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Reader } from "../../../src/plugin/mod.ts";
import { isRecord, outputOf } from "../common.ts";
import { environment } from "./command.ts";

export interface Chart {
  /** Of its files, or of its name and version. Releases carry it, so its recipe must not change. */
  digest: string;
  /** For `team/web`: a digest of the URL that `team` stands for on this machine. */
  origin?: string;
  /** A directory or archive for Helm. A run that changes nothing never asks. */
  path(): Promise<string>;
  /** Of the content at `path`, so it differs for a version that was published again. May fetch. */
  archiveDigest(): Promise<string>;
}

export interface RemoteChart {
  /** A name in `repo`, or with no `repo`, a URL. */
  chart: string;
  /** A URL, or `@name` for a repository that the user added to Helm. */
  repo?: string;
  version?: string;
}

/** An entry of Helm's list of repositories. Its other fields, such as credentials, are passed on. */
type Repository = { name: string; url: string; password?: string };

export const EXACT_VERSION = /^v?\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;
const LOOPBACK_REGISTRY = /^oci:\/\/(localhost|127\.\d+\.\d+\.\d+|\[::1\])[:/]/;
const CONFIG_VARIABLES = ["HELM_REPOSITORY_CONFIG", "HELM_CONFIG_HOME", "XDG_CONFIG_HOME", "HOME"];

export function hashOf(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

export function digestOf(value: unknown): string {
  return hashOf(JSON.stringify(value));
}

export function digestAt(repo: string, chart: string, version: string): string {
  return digestOf([repo, chart, version.replace(/^v/, "")]);
}

/** An exact version is fetched at first need and kept. A range is resolved once in each run. */
export async function remoteChart(remote: RemoteChart, ctx: Reader): Promise<Chart> {
  const { chart, repo = "", version: wanted = "" } = remote;
  const url = repo.startsWith("@") ? (await addedRepository(repo, ctx))?.url : undefined;
  const archive = (version: string): string =>
    join(ctx.cacheDirectory, "charts", `checked-${digestAt(url ?? repo, chart, version)}.tgz`);
  const isExact = EXACT_VERSION.test(wanted);
  const fetch = (): Promise<string> =>
    ctx.once(`pull ${archive(wanted)}`, async () => {
      if (isExact && await isWholeArchive(archive(wanted))) return wanted;
      const pulled = await pull(remote, ctx);
      const version = isExact ? wanted : pulled.version;
      await intoCache(archive(version), (temporary) => copyFile(pulled.file, temporary));
      return version;
    });
  const path = async (): Promise<string> => archive(await fetch());
  return {
    digest: digestAt(repo, chart, isExact ? wanted : await fetch()),
    origin: url && digestOf(withSlash(url)),
    path,
    archiveDigest: async () => hashOf(await readFile(await path())),
  };
}

/** Other runs share the cache, so a file appears there whole or not at all. */
export async function intoCache(
  path: string,
  write: (temporary: string) => Promise<void>,
): Promise<void> {
  const temporary = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await write(temporary);
  await rename(temporary, path);
}

/** The cache is not flushed to disk, so a power cut can leave a file short. */
async function isWholeArchive(path: string): Promise<boolean> {
  return await readFile(path).then((bytes) => gunzipSync(bytes).length > 0).catch(() => false);
}

/** Downloads a chart's archive into a temporary directory. */
async function pull(
  { chart, repo, version: wanted = "" }: RemoteChart,
  ctx: Reader,
): Promise<{ file: string; version: string }> {
  const what = `chart ${chart}${wanted && ` ${wanted}`}${repo ? ` from ${repo}` : ""}`;
  const directory = await ctx.temporaryDirectory();
  // Helm gives a URL the credentials of the repository whose index lists it.
  const owners = repo || chart.startsWith("oci://")
    ? [repo || chart]
    : (await addedRepositories(ctx)).map(({ url }) => url)
      .filter((url) => chart.startsWith(withSlash(url)));
  ctx.conceal(URL.parse(chart)?.password ?? "");
  await fetchWith(what, owners, ctx, ([listed]) => [
    "pull",
    repo ? withSlash(listed?.name ?? repo) + chart : chart,
    `--destination=${directory}`,
    `--version=${wanted}`,
  ]);
  const [name] = await readdir(directory);
  if (!name) throw new Error(`Helm cannot fetch ${what}`, { cause: "It downloaded nothing." });
  const file = join(directory, name);
  // Asked for 1.0.0+two, Helm settles for 1.0.0+one.
  const { version } = await chartMetadata(file, ctx);
  const bare = (it: string): string => it.replace(wanted.includes("+") ? /^v/ : /^v|\+.*/g, "");
  if (!EXACT_VERSION.test(wanted) || bare(version) === bare(wanted)) return { file, version };
  throw new Error(`Helm cannot fetch ${what}`, { cause: `It found only version ${version}.` });
}

/**
 * Runs a Helm command that downloads from `sources`. Helm is given a list of those alone: each
 * index is fresh, and the user's other repositories cannot fail the run.
 */
export async function fetchWith(
  what: string,
  sources: readonly string[],
  ctx: Reader,
  command: (repositories: Repository[]) => string[],
): Promise<void> {
  const failure = `Helm cannot fetch ${what}`;
  const listed = new Map<string, Repository>();
  for (const source of sources) {
    ctx.conceal(URL.parse(source)?.password ?? "");
    if (/^(oci|file):\/\//.test(source)) continue;
    const added = await addedRepository(source, ctx);
    if (!added && !source.includes("://")) {
      throw new Error(
        `Helm knows no repository named "${source.replace(/^(@|alias:)/, "")}"; add it with ` +
          `"helm repo add" or give its URL, or if the chart is in this repository, check its path`,
      );
    }
    const entry = added ?? { name: digestOf(withSlash(source)).slice(0, 12), url: source };
    for (const secret of [entry.password, URL.parse(entry.url)?.password]) {
      ctx.conceal(secret ?? "");
    }
    listed.set(entry.name, entry);
  }
  ctx.progress(`fetching ${what}`);
  const [directory, repositories] = [await ctx.temporaryDirectory(), [...listed.values()]];
  const env = { ...environment(directory), HELM_REPOSITORY_CONFIG: join(directory, "list.yaml") };
  await writeFile(env.HELM_REPOSITORY_CONFIG, JSON.stringify({ repositories }), { mode: 0o600 });
  if (repositories.length > 0) {
    const updated = await ctx.run(["helm", "repo", "update"], { env });
    // Helm gives the cause on standard output, and version 3 then ends as if all were well.
    const cause = updated.stdout.match(/Unable to get an update.*\n\s*(.*)/)?.[1];
    if (cause) throw new Error(failure, { cause });
    outputOf(updated, failure);
  }
  const words = ["helm", ...command(repositories)];
  let result = await ctx.run(words, { env });
  const isLoopback = sources.every((it) => !it.startsWith("oci://") || LOOPBACK_REGISTRY.test(it));
  if (isLoopback && result.stderr.includes("HTTP response to HTTPS")) {
    result = await ctx.run([...words, "--plain-http"], { env });
  }
  outputOf(result, failure);
}

async function addedRepository(source: string, ctx: Reader): Promise<Repository | undefined> {
  return (await addedRepositories(ctx)).find(({ name, url }) =>
    [`@${name}`, `alias:${name}`].includes(source) || withSlash(url) === withSlash(source)
  );
}

/** What `helm repo add` recorded. Helm's answer as to where is kept, to spare starting it. */
function addedRepositories(ctx: Reader): Promise<Repository[]> {
  return ctx.once("repositories", async () => {
    const key = digestOf(CONFIG_VARIABLES.map((name) => ctx.variable(name)));
    const memo = join(ctx.cacheDirectory, "repositories", key);
    let path = await readFile(memo, "utf8").catch(() => "");
    if (!path) {
      const located = await ctx.run(["helm", "env", "HELM_REPOSITORY_CONFIG"]);
      path = outputOf(located, "Helm cannot tell where its repositories are listed").trim();
      await intoCache(memo, (temporary) => writeFile(temporary, path));
    }
    const [file] = existsSync(path) ? ctx.parseYaml(await readFile(path, "utf8"), path) : [];
    const entries = isRecord(file) && Array.isArray(file.repositories) ? file.repositories : [];
    return entries.filter(isRecord) as Repository[];
  });
}

function withSlash(url: string): string {
  return String(url).replace(/\/*$/, "/");
}

export async function chartMetadata(
  path: string,
  ctx: Reader,
): Promise<{ name: string; version: string; appVersion: string }> {
  const shown = await ctx.run(["helm", "show", "chart", path], {
    env: environment(ctx.cacheDirectory),
  });
  const [metadata] = ctx.parseYaml(outputOf(shown, "Helm cannot read the chart"), "Chart.yaml");
  const { name, version, appVersion } = isRecord(metadata) ? metadata : {};
  return { name: String(name), version: String(version), appVersion: String(appVersion ?? "") };
}
