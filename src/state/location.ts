// Which store a repository uses, and the check that its state is not in the other one.
import { dirname, join } from "node:path";
import { readOptionalText } from "../input/text.ts";
import { HyveError, Interrupted } from "../model/errors.ts";
import { exists, ifExists } from "../system/files.ts";
import { DIRECTORY, stateFile, stateFiles } from "./files.ts";
import { isMovedState } from "./format.ts";
import { GitStore, type GitStoreOptions, MIRROR } from "./git/store.ts";
import type { StateBackend } from "./handle.ts";

/** Written by a migration: `git` or `files`, whichever it moved the state to. */
export const MARKER = join(DIRECTORY, ".backend");
/** A repository that may never have heard of the git store does not wait long for its remote. */
const PROBE_TIMEOUT_MS = 5000;

export function configuredBackend(options: GitStoreOptions): StateBackend {
  const git = options.config.state.backend === "git" ? new GitStore(options) : undefined;
  const store: StateBackend = git ?? stateFiles(options);
  let checked: Promise<void> | undefined;
  const check = (): Promise<void> =>
    checked ??= git ? requireInGit(options, git) : requireInFiles(options);
  return {
    names: () => check().then(() => store.names()),
    load: (name) => check().then(() => store.load(name)),
    lock: (name, open) => check().then(() => store.lock(name, open)),
    save: (name, state) => store.save(name, state),
    archive: (name) => store.archive(name),
    remove: (name) => store.remove(name),
  };
}

export async function lastMigration(root: string): Promise<string | undefined> {
  return (await readOptionalText(join(root, MARKER), MARKER))?.trim();
}

/** By cluster, the text of each state file, and the names of those that only stand in for one. */
export async function readStateFiles(
  options: GitStoreOptions,
): Promise<{ states: Map<string, string>; moved: string[] }> {
  const files = await Promise.all(
    (await stateFiles(options).names()).map(async (name): Promise<[string, string]> => [
      name,
      await readOptionalText(...stateFile(options.root, name)) ?? "",
    ]),
  );
  return {
    states: new Map(files.filter(([, text]) => !isMovedState(text))),
    moved: files.filter(([, text]) => isMovedState(text)).map(([name]) => name),
  };
}

/** Rejects if files say that the state is in git, and the remote has none, as a fork would not. */
export async function requireBranches(
  { config }: GitStoreOptions,
  git: GitStore,
  moved: readonly string[],
): Promise<void> {
  if (moved.length === 0 || (await git.branches()).size > 0) return;
  const { remote, prefix } = config.state;
  throw new HyveError(`The state was moved to git, but ${remote} has no branch ${prefix}/*`, {
    hint: `Check "state.remote" and "state.prefix" in hyve.yaml. ` +
      `To start with no state, remove ${DIRECTORY}/.`,
  });
}

async function requireInGit(options: GitStoreOptions, git: GitStore): Promise<void> {
  const [{ states, moved }, branches] = await Promise.all([
    readStateFiles(options),
    git.branches(),
  ]);
  const [name] = states.keys();
  if (name) throw elsewhere("git", `${stateFile(options.root, name)[1]} holds a state`);
  for (const [name, branch] of branches) {
    if (branch instanceof HyveError || !branch.header.movedTo) continue;
    throw elsewhere("git", `the state of "${name}" has been moved to ${DIRECTORY}/`);
  }
  await requireBranches(options, git, moved);
}

/** It reads a few small files. The remote is asked only if they leave room for doubt. */
async function requireInFiles(options: GitStoreOptions): Promise<void> {
  const { config } = options;
  const migration = await lastMigration(options.root);
  if (migration === "git") throw elsewhere("files", "the state has been moved to git");
  if (migration === "files" || !await mayBeInGit(options)) return;
  const timeouts = { ...config.timeouts, git: Math.min(config.timeouts.git, PROBE_TIMEOUT_MS) };
  const git = new GitStore({ ...options, config: { ...config, timeouts } });
  // This store needs no remote, so one that is missing or out of reach is no error.
  const [name] = await git.names().catch((error: unknown) => {
    if (error instanceof Interrupted) throw error;
    return [];
  });
  if (name) throw elsewhere("files", `the branch ${git.branchName(name)} holds a state`);
}

async function mayBeInGit(options: GitStoreOptions): Promise<boolean> {
  const { root, privateDirectory, config: { state: { remote, prefix } } } = options;
  const dotGit = await nearestDotGit(root);
  if (!dotGit) return false;
  const tracking = `refs/remotes/${remote}/${prefix}/`;
  const packed = await ifExists(Deno.readTextFile(join(dotGit, "packed-refs")));
  return packed?.includes(tracking) || await exists(join(dotGit, tracking)) ||
    await exists(join(privateDirectory, MIRROR, "refs/state")) ||
    (await stateFiles(options).names()).length === 0;
}

async function nearestDotGit(directory: string): Promise<string | undefined> {
  const path = join(directory, ".git");
  if (await exists(path)) return path;
  return dirname(directory) === directory ? undefined : nearestDotGit(dirname(directory));
}

function elsewhere(backend: string, finding: string): HyveError {
  return new HyveError(`The state backend is ${backend}, but ${finding}`, {
    hint: `If this checkout is out of date, pull. Otherwise run "hyve state migrate", ` +
      `or correct "state.backend" in hyve.yaml.`,
  });
}
