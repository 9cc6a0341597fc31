import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { copyFile, cp, mkdir } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Reader } from "../../../src/plugin/mod.ts";
import { type Chart, digestOf, remoteChart } from "./repository.ts";
import type { HelmSpec } from "./spec.ts";

interface Dependency {
  name: string;
  version: string;
  repository?: string;
}

/** Chart.yaml, Chart.lock, and their older forms. */
interface ChartFile {
  name?: string;
  dependencies?: Dependency[];
}

const PATH_OR_GIT_SOURCE = /^\.{0,2}(\/|$)|^[^/]+\.[^/]+\/[^/]+\/[^/]+/;

export async function findChart({ chart, repo, version }: HelmSpec, ctx: Reader): Promise<Chart> {
  if (repo || /^[a-z][\w+.-]*:\/\//.test(chart)) {
    return await remoteChart({ chart, repo, version }, ctx);
  }
  if (PATH_OR_GIT_SOURCE.test(chart)) return await localChart(chart, ctx);
  // As for Helm, `a/b` is a path if there is one, and otherwise chart b of the repository a.
  const root = await ctx.directory("./").catch(() => undefined);
  if (root && existsSync(join(root, chart))) return await localChart(`./${chart}`, ctx);
  const [, alias, name] = chart.match(/^([^/]+)\/([^/]+)$/) ?? [];
  if (name) return await remoteChart({ chart: name, repo: `@${alias}`, version }, ctx);
  throw new Error(`the chart "${chart}" is no path in this repository; set helm.repo to fetch it`);
}

async function localChart(source: string, ctx: Reader): Promise<Chart> {
  if (source.endsWith(".tgz")) {
    const path = join(await ctx.directory(`${dirname(source)}/`), basename(source));
    if (!existsSync(path)) throw new Error(`the chart ${source} does not exist`);
    const digest = createHash("sha256").update(readFileSync(path)).digest("hex");
    return { digest, path: () => Promise.resolve(path) };
  }
  return await chartDirectory(await ctx.directory(source), source, [], ctx);
}

/** Dependencies that are not in `charts/` are added to a copy, never to the user's directory. */
async function chartDirectory(
  directory: string,
  label: string,
  dependents: readonly string[],
  ctx: Reader,
): Promise<Chart> {
  if (dependents.includes(directory)) throw new Error(`the chart ${label} depends on itself`);
  const own = await ctx.once(`read ${directory}`, async () => {
    const missing = await missingDependencies(directory, label, ctx);
    return { missing, digest: hashFiles(directory) };
  });
  if (own.missing.length === 0) {
    return { digest: own.digest, path: () => Promise.resolve(directory) };
  }

  const charts = await Promise.all(own.missing.map(({ name, version, repository = "" }) => {
    if (!repository.startsWith("file://")) {
      return remoteChart({ chart: name, repo: repository.replace(/^alias:/, "@"), version }, ctx);
    }
    const path = repository.slice("file://".length);
    return chartDirectory(resolve(directory, path), path, [...dependents, directory], ctx);
  }));
  const assemble = async (): Promise<string> => {
    const copy = join(await ctx.temporaryDirectory(), basename(directory));
    await cp(directory, copy, { recursive: true, dereference: true });
    await mkdir(join(copy, "charts"), { recursive: true });
    // One chart may be listed under several aliases.
    for (const [digest, chart] of new Map(charts.map((chart) => [chart.digest, chart]))) {
      const [from, to] = [await chart.path(), join(copy, "charts", digest)];
      if (statSync(from).isFile()) await copyFile(from, `${to}.tgz`);
      else await cp(from, to, { recursive: true, dereference: true });
    }
    return copy;
  };
  let assembled: Promise<string> | undefined;
  return {
    digest: digestOf([own.digest, ...charts.map(({ digest }) => digest)]),
    path: () => assembled ??= assemble(),
  };
}

/** Those to fetch, at their locked versions where the lock still fits. */
async function missingDependencies(
  directory: string,
  label: string,
  ctx: Reader,
): Promise<Dependency[]> {
  const read = (file: string): ChartFile | undefined => {
    if (!existsSync(join(directory, file))) return undefined;
    const [document] = ctx.parseYaml(
      readFileSync(join(directory, file), "utf8"),
      `${label}/${file}`,
    );
    return (document ?? {}) as ChartFile;
  };
  const listed = (...files: (ChartFile | undefined)[]): Dependency[] =>
    (files.map((file) => file?.dependencies).find(Array.isArray) ?? []).filter(Boolean)
      .map((item) => ({ ...item, version: String(item.version ?? "*") }));

  const metadata = read("Chart.yaml");
  if (!metadata) throw new Error(`${label} is no chart: it has no Chart.yaml`);
  const declared = listed(metadata, read("requirements.yaml")).filter((item) => item.repository);
  if (declared.length === 0) return [];

  const vendored = existsSync(join(directory, "charts"))
    ? readdirSync(join(directory, "charts")).map((entry) =>
      entry.match(/^(.+?)-v?\d+\.\d+.*\.tgz$/)?.[1] ?? read(`charts/${entry}/Chart.yaml`)?.name
    )
    : [];
  const missing = declared.filter(({ name }) => !vendored.includes(name));
  const locked = listed(read("Chart.lock"), read("requirements.lock"));
  if (missing.length === 0 || locked.length === 0) return missing;
  const { default: semver } = await import("semver");
  return missing.map((wanted) => {
    const range = wanted.version.replaceAll(",", " ");
    return locked.find(({ name, repository, version }) =>
      name === wanted.name && repository === wanted.repository && semver.satisfies(version, range)
    ) ?? wanted;
  });
}

/** Every file that Helm would load. Like Helm, it follows symbolic links. */
function hashFiles(directory: string): string {
  const hash = createHash("sha256");
  const isIgnored = ignoreRules(directory);
  const visit = (prefix: string): void => {
    for (const name of readdirSync(join(directory, prefix)).sort()) {
      const path = prefix + name;
      const stats = statSync(join(directory, path), { throwIfNoEntry: false });
      if (name === ".git" || !stats || isIgnored(stats.isDirectory() ? `${path}/` : path)) continue;
      if (stats.isDirectory()) visit(`${path}/`);
      if (!stats.isFile()) continue;
      hash.update(`${path}\0${stats.size}\0`).update(readFileSync(join(directory, path)));
    }
  };
  visit("");
  return hash.digest("hex");
}

/** The plain patterns of `.helmignore`. In doubt a file counts, which costs only an upgrade. */
function ignoreRules(directory: string): (path: string) => boolean {
  const file = join(directory, ".helmignore");
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
  const patterns = lines.map((line) => line.trim()).filter((line) => /^[^#]/.test(line));
  if (patterns.some((pattern) => pattern.startsWith("!"))) return () => false;
  const rules = patterns.map((pattern) => {
    const start = /\/./.test(pattern) ? "^" : "(^|/)";
    const body = pattern.replace(/^\//, "").split("*").map(RegExp.escape).join("[^/]*");
    return new RegExp(`${start}${body}/?$`);
  });
  return (path) => rules.some((rule) => rule.test(path));
}
