// "install", "update" and "verify" for modules, workflows and plugins.
import { Interrupted, type Problem, problemsOf } from "../../model/errors.ts";
import { type Action, selectTargets } from "../../repo/modules/lock_targets.ts";
import type { Repository } from "../../repo/repository.ts";
import type { LockResult } from "../../source/locking.ts";
import type { Section, Target } from "../../source/targets.ts";
import type { Cli } from "../cli.ts";

const VERBS = { added: "Locked", updated: "Updated", unchanged: "Verified" };

/** Locks the sources that the user named, or with none, all those of the section. */
export async function lockSources(
  cli: Cli,
  section: Section,
  action: Action,
  named: readonly string[] = [],
): Promise<void> {
  // Locking must work while a plugin is broken, or is itself not locked. Hooks need their kinds.
  const repository = await cli.repository({ skipPlugins: section !== "workflows" });
  const { targets, problems } = await selectTargets(repository, section, action, named);
  fail(cli, repository, problems);
  await lockEach(cli, repository, action, targets);
}

/** Installs or updates each target and prints the results. One that fails stops no other. */
export async function lockEach(
  cli: Cli,
  repository: Repository,
  action: Action,
  targets: readonly Target[],
): Promise<LockResult[]> {
  const locking = await repository.sources.locking();
  const results = new Map<string, LockResult>();
  for (const target of targets) {
    repository.reporter.emit({ type: "progress", message: `Checking ${target.key}` });
    const result = await orFail(cli, repository, locking[action](target));
    if (result && !results.has(result.key)) results.set(result.key, result);
  }
  const lines = [...results.values()].map(({ outcome, key, ref, commit }) =>
    `${VERBS[outcome]} ${key}${ref ? ` at ${ref}` : ""}${commit ? ` (${commit.slice(0, 12)})` : ""}`
  );
  const nothing = targets.length === 0 && !cli.exitCode ? "No git source needs locking." : "";
  cli.print([...results.values()], lines.join("\n") || nothing);
  return [...results.values()];
}

export async function verifyWorkflows(cli: Cli): Promise<void> {
  const repository = await cli.repository();
  const locking = await repository.sources.locking();
  const { targets, problems } = await selectTargets(repository, "workflows", "install", []);
  fail(cli, repository, problems);
  const results: { key: string; verified: boolean }[] = [];
  for (const target of targets) {
    const path = await orFail(cli, repository, locking.verify(target));
    results.push({ key: target.key, verified: path !== undefined });
  }
  const lines = results.map(({ key, verified }) => `${verified ? "Verified" : "Failed"} ${key}`);
  cli.print(results, lines.join("\n") || "There are no remote workflows.");
}

function orFail<T>(cli: Cli, repository: Repository, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (error instanceof Interrupted) throw error;
    fail(cli, repository, problemsOf(error));
    return undefined;
  });
}

function fail(cli: Cli, { reporter }: Repository, problems: readonly Problem[]): void {
  for (const problem of problems) reporter.emit({ type: "error", ...problem });
  if (problems.length > 0) cli.exitCode = 1;
}
