import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Json, Reader } from "../../../src/plugin/mod.ts";
import { isRecord, outputOf } from "../common.ts";
import { type Environment, environment } from "./command.ts";

export interface Chart {
  /** Differs whenever the chart's content may. */
  digest: string;
  /** A directory or archive for Helm. A run that changes nothing never asks. */
  path(): Promise<string>;
}

export interface RemoteChart {
  /** A name in `repo`, or with no `repo`, a URL. */
  chart: string;
  /** A URL, or `@name` for a repository that the user added to Helm. */
  repo?: string;
  version?: string;
}

const EXACT_VERSION = /^v?\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;
const LOOPBACK_REGISTRY = /^oci:\/\/(localhost|127\.\d+\.\d+\.\d+|\[::1\])[:/]/;

export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

/** An exact version is fetched at first need and kept. A range is resolved once in each run. */
export async function remoteChart(remote: RemoteChart, ctx: Reader): Promise<Chart> {
  const digestAt = (version: string): string =>
    digestOf([remote.repo ?? "", remote.chart, version.replace(/^v/, "")]);
  const archive = (digest: string): string => join(ctx.cacheDirectory, "charts", `${digest}.tgz`);
  const keep = (file: string, digest: string): Promise<void> =>
    intoCache(archive(digest), (temporary) => copyFile(file, temporary));

  if (EXACT_VERSION.test(remote.version ?? "")) {
    const digest = digestAt(remote.version!);
    const fetch = async (): Promise<string> => {
      if (!await isWholeArchive(archive(digest))) await keep(await pull(remote, ctx), digest);
      return archive(digest);
    };
    return { digest, path: () => ctx.once(`pull ${digest}`, fetch) };
  }
  return await ctx.once(`resolve ${digestAt(remote.version ?? "")}`, async () => {
    const file = await pull(remote, ctx);
    const digest = digestAt((await chartMetadata(file, ctx)).version);
    await keep(file, digest);
    return { digest, path: () => Promise.resolve(archive(digest)) };
  });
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
async function pull({ chart, repo, version }: RemoteChart, ctx: Reader): Promise<string> {
  for (const url of [chart, repo ?? ""]) {
    const password = URL.parse(url)?.password;
    if (password) ctx.conceal(password);
  }
  const what = `chart ${chart}${version ? ` ${version}` : ""}${repo ? ` from ${repo}` : ""}`;
  const failure = `Helm cannot fetch ${what}`;
  ctx.progress(`fetching ${what}`);

  const directory = await ctx.temporaryDirectory();
  const config = join(directory, "repositories.yaml");
  const env: Environment = { ...environment(directory), HELM_REPOSITORY_CONFIG: config };
  let reference = repo ? `${repo.replace(/\/+$/, "")}/${chart}` : chart;
  if (repo && !repo.startsWith("oci://")) {
    // A list of one: the index is fresh, and the user's other repositories cannot fail the run.
    const repositories = [{ ...await repositoryEntry(repo, ctx), name: "repository" }];
    await writeFile(config, JSON.stringify({ repositories }), { mode: 0o600 });
    const updated = await ctx.run(["helm", "repo", "update"], { env });
    // Helm gives the cause on standard output, and version 3 then ends as if all were well.
    const cause = updated.stdout.match(/Unable to get an update.*\n\s*(.*)/)?.[1];
    if (cause) throw new Error(failure, { cause });
    outputOf(updated, failure);
    reference = `repository/${chart}`;
  }

  const destination = join(directory, "chart");
  await mkdir(destination);
  const command = ["helm", "pull", reference, `--destination=${destination}`];
  if (version) command.push(`--version=${version}`);
  let pulled = await ctx.run(command, { env });
  if (LOOPBACK_REGISTRY.test(reference) && pulled.stderr.includes("HTTP response to HTTPS")) {
    pulled = await ctx.run([...command, "--plain-http"], { env });
  }
  outputOf(pulled, failure);
  const [file] = await readdir(destination);
  if (!file) throw new Error(failure, { cause: "It downloaded nothing." });
  return join(destination, file);
}

/** What `helm repo add` recorded for this repository, such as its credentials. */
async function repositoryEntry(repo: string, ctx: Reader): Promise<Record<string, Json>> {
  const added = await ctx.once("repositories", async () => {
    const located = await ctx.run(["helm", "env", "HELM_REPOSITORY_CONFIG"]);
    const path = outputOf(located, "Helm cannot tell where its repositories are listed").trim();
    const [file] = existsSync(path) ? ctx.parseYaml(await readFile(path, "utf8"), path) : [];
    const entries = isRecord(file) && Array.isArray(file.repositories) ? file.repositories : [];
    return entries.filter(isRecord) as Record<string, Json>[];
  });
  const trimmed = (url: unknown): string => String(url).replace(/\/+$/, "");
  const entry = added.find(({ name, url }) =>
    `@${name}` === repo || trimmed(url) === trimmed(repo)
  );
  if (entry?.password) ctx.conceal(String(entry.password));
  if (entry || !repo.startsWith("@")) return entry ?? { url: repo };
  throw new Error(
    `Helm knows no repository named "${repo.slice(1)}"; give its URL as helm.repo, ` +
      `or if the chart is in this repository, check its path`,
  );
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
