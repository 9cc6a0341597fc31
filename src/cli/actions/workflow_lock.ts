import { HyveError, Interrupted, type Problem, problemsOf } from "../../model/errors.ts";
import { hookUses } from "../../repo/modules/hook_uses.ts";
import type { Repository } from "../../repo/repository.ts";
import { isLocal } from "../../source/address.ts";
import { lockedTarget, type Target, workflowTarget } from "../../source/locking.ts";
import type { Cli } from "../cli.ts";
import { lockEach } from "./locking.ts";

export async function lock(cli: Cli, action: "install" | "update", given: string[]): Promise<void> {
  const repository = await cli.repository();
  const targets = given.length > 0
    ? await Promise.all(given.map((reference) => named(repository, reference)))
    : await allRemote(cli, repository);
  await lockEach(cli, repository, action, targets.flat());
}

export async function verify(cli: Cli): Promise<void> {
  const repository = await cli.repository();
  const locking = await repository.sources.locking();
  const results: { key: string; verified: boolean }[] = [];
  for (const target of await allRemote(cli, repository)) {
    const verified = await locking.verify(target).then(() => true, (error: unknown) => {
      if (error instanceof Interrupted) throw error;
      fail(cli, repository, problemsOf(error));
      return false;
    });
    results.push({ key: target.key, verified });
  }
  const lines = results.map(({ key, verified }) => `${verified ? "Verified" : "Failed"} ${key}`);
  cli.print(results, lines.join("\n") || "There are no remote workflows.");
}

/** Those that a cluster or template has as a hook, and those in the lock. */
async function allRemote(cli: Cli, repository: Repository): Promise<Target[]> {
  const { uses, problems } = await hookUses(repository);
  fail(cli, repository, problems);
  const locked = await (await repository.sources.locking()).list("workflows");
  const targets = [
    ...uses.flatMap(({ entry }) => "source" in entry && workflowTarget(entry) || []),
    ...locked.map(({ key }) => lockedTarget("workflows", key)),
  ];
  return [...new Map(targets.map((target) => [target.key, target])).values()];
}

/** A git source, which may be a directory, or the name of a locked workflow. */
async function named({ sources }: Repository, reference: string): Promise<Target[]> {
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

function fail(cli: Cli, { reporter }: Repository, problems: readonly Problem[]): void {
  for (const problem of problems) reporter.emit({ type: "error", ...problem });
  if (problems.length > 0) cli.exitCode = 1;
}
