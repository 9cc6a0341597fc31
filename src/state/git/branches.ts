// Reads and writes the branches that hold states, one for each cluster.
import { Buffer } from "node:buffer";
import { HyveError } from "../../model/errors.ts";
import { checkName, isName } from "../../model/names.ts";
import { REMOTE } from "./credentials.ts";
import type { Mirror } from "./mirror.ts";
import { type Applied, formatRecord, type Header, parseApplied, parseHeader } from "./record.ts";

const FILES = ["branch.json", "applied.json", "state.yaml"] as const;
/** Where the private repository keeps them. */
const FETCHED = "refs/state/";

export interface Contents {
  header: Header;
  applied?: Applied;
  /** The text of the state. Absent before the first save, and after the cluster is forgotten. */
  state?: string;
}

export interface Branch extends Contents {
  /** Absent if the remote has no such branch yet. */
  commit?: string;
}

/** By cluster. A branch that cannot be read fails its own cluster only. */
export type Branches = Map<string, Branch | HyveError>;

/** Git allows fewer dots in a branch's name than Hyve does in a cluster's. */
export function branchName(prefix: string, cluster: string): string {
  checkName("cluster", cluster);
  const isValid = !/\.\.|\.$|\.lock$/.test(cluster);
  return `${prefix}/${isValid ? cluster : cluster.replaceAll(".", "%2E")}`;
}

/** One fetch, of the newest commit of each, and three local commands however many there are. */
export async function fetchBranches(mirror: Mirror, prefix: string): Promise<Branches> {
  const listing = await mirror.exclusively(async () => {
    const refspec = `+refs/heads/${prefix}/*:${FETCHED}*`;
    if (!await mirror.fetch([refspec], "--prune", "--depth=1")) return "";
    return await mirror.read(["for-each-ref", "--format=%(objectname) %(refname)", FETCHED]);
  });
  const heads = listing.split("\n").map((line) => {
    const [commit = "", ref = ""] = line.split(" ");
    return { commit, name: ref.slice(FETCHED.length).replaceAll("%2E", ".") };
  }).filter(({ name }) => isName(name));
  const texts = await readFiles(
    mirror,
    heads.flatMap(({ commit }) => FILES.map((file) => `${commit}:${file}`)),
  );

  const parsed = new Map<string, Applied>();
  return new Map(heads.map(({ name, commit }, at): [string, Branch | HyveError] => {
    const [header, applied, state] = texts.slice(at * FILES.length, (at + 1) * FILES.length);
    const branch = branchName(prefix, name);
    try {
      if (header === undefined) {
        throw new HyveError(`The branch ${branch} was not made by Hyve, and is left alone`, {
          hint: `Rename the branch, or choose another "state.prefix" in hyve.yaml.`,
        });
      }
      return [name, {
        commit,
        header: parseHeader(header, `${branch}:branch.json`),
        applied: applied === undefined ? undefined : parsed.getOrInsertComputed(
          applied,
          () => parseApplied(applied, `${branch}:applied.json`),
        ),
        state,
      }];
    } catch (error) {
      if (error instanceof HyveError) return [name, error];
      throw error;
    }
  }));
}

/** Makes a commit in the private repository. Files that a later release added are kept. */
export async function commitBranch(
  mirror: Mirror,
  parent: string | undefined,
  { header, applied, state }: Contents,
  message: string,
): Promise<string> {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}`;
  const texts = [formatRecord(header), applied && formatRecord(applied), state];
  const draft = `refs/${REMOTE}/draft`;
  const stdin = [
    `commit ${draft}`,
    "mark :1",
    "committer Hyve <hyve@localhost> now",
    // CI systems that run on every branch pass over such a commit.
    data(`${message}\n\n[skip ci]\n`),
    ...parent ? [`from ${parent}`] : [],
    ...FILES.map((file, at) => {
      const text = texts[at];
      return text === undefined ? `D ${file}` : `M 100644 inline ${file}\n${data(text)}`;
    }),
    "",
    "get-mark :1",
    // With this, no ref is written, so any number of commits can be made at once.
    `reset ${draft}`,
    "",
  ].join("\n");
  const args = ["fast-import", "--quiet", "--date-format=now"];
  return (await mirror.read(args, { stdin, uninterrupted: true })).trim();
}

/** `paths` are `COMMIT:FILE`. A file that many branches share is read once. */
async function readFiles(mirror: Mirror, paths: string[]): Promise<(string | undefined)[]> {
  if (paths.length === 0) return [];
  const catFile = (mode: string, names: Iterable<string>): Promise<string> =>
    mirror.read(["cat-file", mode], { stdin: [...names, ""].join("\n") });
  const ids = (await catFile("--batch-check=%(objectname)", paths)).split("\n", paths.length);
  const distinct = [...new Set(ids.filter((id) => !id.endsWith(" missing")))];
  // Sizes count bytes, which text that is not valid UTF-8 would throw off.
  const separator = crypto.randomUUID();
  const texts = (await catFile(`--batch=${separator}`, distinct)).split(`${separator}\n`).slice(1);
  const byId = new Map(distinct.map((id, at) => [id, texts[at]!.slice(0, -1)]));
  return ids.map((id) => byId.get(id));
}
