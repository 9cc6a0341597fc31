// What the commands that write modules, plugins and hyve.lock share.
import { Interrupted, problemsOf } from "../../model/errors.ts";
import type { OpenOptions, Repository } from "../../repo/repository.ts";
import type { LockResult, Target } from "../../source/locking.ts";
import type { Cli } from "../cli.ts";

const VERBS = { added: "Locked", updated: "Updated", unchanged: "Verified" };

/** Installs or updates each target and prints the results. One that fails stops no other. */
export async function lockEach(
  cli: Cli,
  { sources, reporter }: Repository,
  action: "install" | "update",
  targets: readonly Target[],
): Promise<LockResult[]> {
  const locking = await sources.locking();
  const results = new Map<string, LockResult>();
  for (const target of new Map(targets.map((target) => [target.key, target])).values()) {
    try {
      reporter.emit({ type: "progress", message: `Checking ${target.key}` });
      const result = await locking[action](target);
      if (!results.has(result.key)) results.set(result.key, result);
    } catch (error) {
      if (error instanceof Interrupted) throw error;
      for (const problem of problemsOf(error)) reporter.emit({ type: "error", ...problem });
      cli.exitCode = 1;
    }
  }
  const lines = [...results.values()].map(({ outcome, key, ref, commit }) =>
    `${VERBS[outcome]} ${key}${ref ? ` at ${ref}` : ""}${commit ? ` (${commit.slice(0, 12)})` : ""}`
  );
  const nothing = targets.length === 0 && !cli.exitCode ? "No git source needs locking." : "";
  cli.print([...results.values()], lines.join("\n") || nothing);
  return [...results.values()];
}

/** The repository, or where there is none, the caller's directory: an author may have no other. */
export async function repositoryOrHere(
  cli: Cli,
  options: Partial<OpenOptions> = {},
): Promise<Repository> {
  const { findRoot } = await import("../../repo/root.ts");
  const found = cli.flags().path !== undefined || await findRoot(cli).catch(() => undefined);
  return await cli.repository(found ? options : { ...options, path: cli.cwd });
}
