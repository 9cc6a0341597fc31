// Which git sources an "install" or "update" command is about.
import { HyveError, type Problem } from "../../model/errors.ts";
import { isLocal, parseGitSource, selects } from "../../source/address.ts";
import {
  lockedTarget,
  moduleTarget,
  pluginTarget,
  type Section,
  type Target,
  workflowTarget,
} from "../../source/targets.ts";
import type { Repository } from "../repository.ts";
import { hookUses } from "./hook_uses.ts";
import { findModuleUses, lockedModules } from "./modules.ts";

export type Action = "install" | "update";

interface Selection {
  targets: Target[];
  /** Of files that could not be searched for sources. */
  problems: Problem[];
}

/** The sources that the user named, or with none, all those of the section. Each comes once. */
export async function selectTargets(
  repository: Repository,
  section: Section,
  action: Action,
  named: readonly string[],
): Promise<Selection> {
  const find = { modules: namedModules, workflows: namedWorkflows, plugins: namedPlugins }[section];
  const { targets, problems } = named.length === 0 ? await all(repository, section, action) : {
    targets: (await Promise.all(named.map((name) => find(repository, name)))).flat(),
    problems: [],
  };
  return { targets: [...new Map(targets.map((it) => [it.key, it])).values()], problems };
}

async function all(repository: Repository, section: Section, action: Action): Promise<Selection> {
  if (section === "plugins") return { targets: gitPlugins(repository), problems: [] };
  const entries = await (await repository.sources.locking()).list(section);
  const locked = entries.map(({ key }) => lockedTarget(section, key));
  if (section === "workflows") {
    const { uses, problems } = await hookUses(repository);
    const used = uses.flatMap(({ entry }) => "source" in entry && workflowTarget(entry) || []);
    return { targets: [...used, ...locked], problems };
  }
  if (action === "update") return { targets: locked, problems: [] };
  const { uses, problems } = await findModuleUses(repository);
  return { targets: [...uses.flatMap(({ target }) => target ?? []), ...locked], problems };
}

/** Every version of it that is locked or used, or else the one that was typed. */
async function namedModules(repository: Repository, source: string): Promise<Target[]> {
  const typed = moduleTarget({ source })!;
  const used = (await findModuleUses(repository)).uses.flatMap(({ target }) => target ?? []);
  const known = [...await lockedModules(repository), ...used]
    .filter((target) => selects(typed.source, target.source));
  return known.length > 0 ? known : [typed];
}

/** A git source, which may be a directory, or the name of a locked workflow. */
async function namedWorkflows({ sources }: Repository, reference: string): Promise<Target[]> {
  const locking = await sources.locking();
  const locked = (await locking.list("workflows")).filter(({ name }) => name === reference);
  if (locked.length > 0) return locked.map(({ key }) => lockedTarget("workflows", key));
  if (reference.includes("/") && !isLocal(reference)) {
    return locking.workflows({ source: reference });
  }
  throw new HyveError(`"${reference}" is neither a git source nor a locked workflow`, {
    hint: "Write host/org/repo//path/to/file.yaml[@version]. Local workflows need no lock.",
  });
}

function namedPlugins(repository: Repository, source: string): Target[] {
  const typed = parseGitSource(source);
  const listed = gitPlugins(repository);
  const targets = listed.filter((target) => selects(typed, target.source));
  if (targets.length > 0) return targets;
  throw new HyveError(`${source} is not one of the git plugins in hyve.yaml`, {
    hint: listed.length > 0 ? `They are ${listed.map(({ key }) => key).join(", ")}.` : undefined,
  });
}

function gitPlugins({ config }: Repository): Target[] {
  return config.plugins.flatMap((name) => pluginTarget(name) ?? []);
}
