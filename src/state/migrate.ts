// Moves states between the two stores. Each is written to its new place before it is marked as moved
// in the old one, so a migration that was cut short loses nothing, and the next one finishes it.
import { join } from "node:path";
import pLimit from "p-limit";
import { readOptionalText } from "../input/text.ts";
import { attempt, HyveError } from "../model/errors.ts";
import { removeDurably, writeAtomically } from "../system/files.ts";
import { stateFile, stateFiles } from "./files.ts";
import { formatState, isMovedState, MOVED_STATE, parseState } from "./format.ts";
import type { Branch, Contents } from "./git/branches.ts";
import { refuseIfLocked } from "./git/lease.ts";
import { GitStore, type GitStoreOptions } from "./git/store.ts";
import { lastMigration, MARKER, readStateFiles, requireBranches } from "./location.ts";

const PUSHES = 4;

/** One cluster's state in both places. */
interface Pair {
  name: string;
  branch: Branch;
  /** The text of its file, unless that only stands in for a state in git. */
  file: string | undefined;
}

/**
 * Moves every state to the configured backend, and gives the clusters whose state it moved.
 * `defined` clusters get a file that older releases refuse, even if they have no state yet.
 */
export async function migrate(
  options: GitStoreOptions,
  defined: readonly string[],
): Promise<string[]> {
  const { root, config: { state: { backend } } } = options;
  const [files, git] = [stateFiles(options), new GitStore(options)];
  const { states, moved } = await readStateFiles(options);
  await requireBranches(options, git, moved);
  const names = new Set([...defined, ...states.keys(), ...moved, ...(await git.branches()).keys()]);

  // Nothing moves unless all of it can.
  await using locks = new AsyncDisposableStack();
  const pairs: Pair[] = [];
  for (const name of [...names].sort()) {
    const { unwritable } = locks.use(await files.lock(name));
    if (unwritable) throw unwritable;
    const text = await readOptionalText(...stateFile(root, name));
    const file = text === undefined || isMovedState(text) ? undefined : text;
    const pair = { name, branch: await git.branch(name), file };
    refuseIfLocked(name, pair.branch.header);
    refuseTwoStates(pair, git.branchName(name), stateFile(root, name)[1]);
    pairs.push(pair);
  }

  const wasInFiles = await lastMigration(root) === "files";
  const move = backend === "git" ? moveToGit : moveToFiles;
  const results = await Promise.allSettled(
    pairs.map(inTurn((pair) =>
      attempt(`Cannot move the state of "${pair.name}"`, () => {
        options.signal.throwIfAborted();
        return move(pair, { options, wasInFiles, push: (...args) => push(git, pair, ...args) });
      })
    )),
  );
  const didMove = results.map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
  await writeAtomically(join(root, MARKER), `${backend}\n`);
  return pairs.filter((_, at) => didMove[at]).map(({ name }) => name);
}

interface Move {
  options: GitStoreOptions;
  /** An earlier migration to files was finished, so a branch that it marked is out of date. */
  wasInFiles: boolean;
  push(contents: Contents, message: string): Promise<void>;
}

async function moveToGit(
  { name, branch, file }: Pair,
  { options, wasInFiles, push }: Move,
): Promise<boolean> {
  const { movedTo, ...header } = branch.header;
  const state = file ?? (movedTo && wasInFiles ? undefined : branch.state);
  if (!branch.commit || movedTo || state !== branch.state) {
    await push({ ...branch, header, state }, "Move the state here from its file");
  }
  if (file !== undefined) await stateFiles(options).archive(name);
  // A branch that only remembers a deleted cluster needs no file.
  if (file !== undefined || state !== undefined || !branch.applied) {
    await writeAtomically(stateFile(options.root, name)[0], MOVED_STATE);
  }
  return file !== undefined;
}

/** The branch keeps its copy, since the file is in this checkout alone until it is committed. */
async function moveToFiles(
  { name, branch, file }: Pair,
  { options, wasInFiles, push }: Move,
): Promise<boolean> {
  const [path] = stateFile(options.root, name);
  const { commit, header, state } = branch;
  const isCurrent = state !== undefined && !(header.movedTo && wasInFiles);
  // Here the mark comes first: it fails if a run has changed the state since it was read.
  if (commit && !header.movedTo) {
    const marked = { ...header, lock: undefined, movedTo: "files" as const };
    await push({ ...branch, header: marked }, "Move the state to its file");
  }
  if (file !== undefined) return false;
  await (isCurrent ? writeAtomically(path, state) : removeDurably(path));
  return isCurrent;
}

/** Also rejects if either is damaged. */
function refuseTwoStates({ name, branch, file }: Pair, branchName: string, origin: string): void {
  const read = (text: string | undefined, origin: string): string | undefined =>
    text === undefined ? undefined : formatState(parseState(text, origin));
  const [inFile, inGit] = [read(file, origin), read(branch.state, `${branchName}:state.yaml`)];
  if (!inFile || !inGit || inFile === inGit || branch.header.movedTo) return;
  throw new HyveError(`Cluster "${name}" has one state in ${origin} and another on ${branchName}`, {
    hint: "Nothing was moved. Compare the two, then remove the file or delete the branch.",
  });
}

async function push(
  git: GitStore,
  { name, branch }: Pair,
  contents: Contents,
  message: string,
): Promise<void> {
  if (await git.push(name, branch, contents, message)) return;
  throw new HyveError("A run has changed its branch meanwhile", {
    code: "locked",
    hint: "Run the command again when that run has ended.",
  });
}

function inTurn<T>(work: (pair: Pair) => Promise<T>): (pair: Pair) => Promise<T> {
  const limit = pLimit(PUSHES);
  return (pair) => limit(work, pair);
}
