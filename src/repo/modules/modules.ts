// The modules that a repository uses, has locked, or holds in modules/.
import { join, normalize } from "node:path";
import type { DriverReference } from "../../model/cluster.ts";
import { HyveError, type Problem, problemsOf } from "../../model/errors.ts";
import { isLocal, selects } from "../../source/address.ts";
import type { Locked } from "../../source/locking.ts";
import { lockedTarget, moduleTarget, type Target } from "../../source/targets.ts";
import { exists, ifExists } from "../../system/files.ts";
import { readClusterFiles } from "../named_files.ts";
import type { Repository } from "../repository.ts";
import { readTemplateFiles } from "../templates.ts";

export interface ModuleUse {
  /** The cluster's or template's file. */
  origin: string;
  driver: DriverReference;
  /** Absent for a local or `plugin:` module. */
  target?: Target;
}

export interface ListedModule extends Partial<Omit<Locked, "key" | "name">> {
  source: string;
  /** Only a git module has one. */
  version?: string;
  state: "locked" | "not locked" | "local" | "plugin";
  usedBy: string[];
}

/** Reads only `spec.driver`, so it works while a plugin that a file needs is not loaded. */
export async function findModuleUses(
  repository: Repository,
): Promise<{ uses: ModuleUse[]; problems: Problem[] }> {
  const files = [...await readClusterFiles(repository), ...await readTemplateFiles(repository)];
  const uses: ModuleUse[] = [];
  const problems = files.flatMap((file) => file.document ? [] : file.problems);
  for (const { origin, document } of files) {
    const field = (name: string): string | undefined => document?.text(["spec", "driver", name]);
    const source = field("source");
    if (!source) continue;
    const driver = { source, version: field("version")?.replace(/^(?:~|null)$/, "") || undefined };
    try {
      uses.push({ origin, driver, target: moduleTarget(driver) });
    } catch (error) {
      const location = document?.locate(["spec", "driver", "source"]);
      problems.push({ ...problemsOf(error)[0], location });
    }
  }
  return { uses, problems };
}

export async function lockedModules({ sources }: Repository): Promise<Target[]> {
  const entries = await (await sources.locking()).list("modules");
  return entries.map(({ key }) => lockedTarget("modules", key));
}

/** The one locked version that a typed source means, if there is any. */
export async function lockedVersion(
  repository: Repository,
  typed: Target,
): Promise<Target | undefined> {
  const versions = (await lockedModules(repository)).filter(({ source }) =>
    selects(typed.source, source)
  );
  const exact = versions.find(({ key }) => key === typed.key && typed.source.version);
  if (exact || versions.length < 2) return exact ?? versions[0];
  throw new HyveError(`${typed.source.repository} is locked at ${versions.length} versions`, {
    hint: `Name one: ${versions.map(({ key }) => key).join(", ")}.`,
  });
}

export function usersOf(uses: readonly ModuleUse[], { source }: Target): string[] {
  const exact = { ...source, version: source.version ?? "latest" };
  return uses.filter(({ target }) => target && selects(exact, target.source))
    .map(({ origin }) => origin);
}

/** Offline. */
export async function listModules(repository: Repository): Promise<ListedModule[]> {
  const { uses, problems } = await findModuleUses(repository);
  for (const problem of problems) repository.reporter.emit({ type: "warning", ...problem });
  const describe = (target: Target): Omit<ListedModule, "state"> => ({
    source: target.key.replace(/@[^@]*$/, ""),
    version: target.source.version ?? "latest",
    usedBy: usersOf(uses, target),
  });
  const entries = await (await repository.sources.locking()).list("modules");
  const modules = entries.map(({ key, ref, commit, sha256 }): ListedModule => (
    { ...describe(lockedTarget("modules", key)), state: "locked", ref, commit, sha256 }
  ));
  const unlisted = (origin: string): boolean =>
    !modules.some(({ usedBy }) => usedBy.includes(origin));
  for (const { origin, target } of uses) {
    if (target && unlisted(origin)) modules.push({ ...describe(target), state: "not locked" });
  }
  const others = Map.groupBy(uses.filter(({ target }) => !target), ({ driver }) => tidy(driver));
  for (const source of new Set([...others.keys(), ...await ownModules(repository.root)])) {
    const usedBy = others.get(source)?.map(({ origin }) => origin) ?? [];
    modules.push({ source, state: isLocal(source) ? "local" : "plugin", usedBy });
  }
  return modules.sort((a, b) => a.source.localeCompare(b.source));
}

function tidy({ source }: DriverReference): string {
  return source.startsWith("./") ? `./${normalize(source).replace(/\/$/, "")}` : source;
}

async function ownModules(root: string): Promise<string[]> {
  const sources: string[] = [];
  for (
    const { name } of await ifExists(Array.fromAsync(Deno.readDir(join(root, "modules")))) ?? []
  ) {
    if (await exists(join(root, "modules", name, "module.yaml"))) sources.push(`./modules/${name}`);
  }
  return sources;
}
