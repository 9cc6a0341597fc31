import { join } from "node:path";
import pLimit from "p-limit";
import { readCluster } from "../input/cluster.ts";
import { Document, type Warn } from "../input/document.ts";
import { readText } from "../input/text.ts";
import type { Cluster } from "../model/cluster.ts";
import { HyveError, type Problem, problemsOf } from "../model/errors.ts";
import { isName } from "../model/names.ts";
import { ifExists } from "../system/files.ts";
import { ProfileFiles, SharedProblems } from "./profiles.ts";
import type { Repository } from "./repository.ts";
import { yamlFiles } from "../input/yaml_files.ts";

/** A file that defines one named thing, as far as it could be read. */
export interface NamedFile<T> {
  origin: string;
  name?: string;
  document?: Document;
  /** Absent when there are problems. */
  value?: T;
  problems: Problem[];
  warnings: Problem[];
}

const OPEN_FILES = 32;

export async function readClusterFiles(
  { root, registry }: Repository,
  profiles: ProfileFiles = new ProfileFiles(root),
): Promise<NamedFile<Cluster>[]> {
  const origins = (await yamlFiles(root, "clusters")).filter((path) =>
    !path.endsWith(".state.yaml")
  );
  return await readNamedFiles(
    root,
    origins,
    "Cluster",
    async (document, warn) =>
      readCluster(document, registry.kinds, warn, await profiles.neededBy(document)),
  );
}

/** A broken file stops no other, and files that share a name are all broken. */
export async function readNamedFiles<T>(
  root: string,
  origins: string[],
  noun: string,
  read: (document: Document, warn: Warn) => Promise<T>,
): Promise<NamedFile<T>[]> {
  const files = await pLimit(OPEN_FILES).map(origins, async (origin) => {
    const file: NamedFile<T> = { origin, problems: [], warnings: [] };
    try {
      file.document = new Document(await readText(join(root, origin), origin), origin);
      const name = file.document.text(["metadata", "name"]);
      if (name && isName(name)) file.name = name;
      file.value = await read(file.document, (warning) => file.warnings.push(warning));
    } catch (error) {
      file.problems.push(...problemsOf(error));
    }
    return file;
  });
  nameUsers(files, noun.toLowerCase());
  for (const [name, namesakes] of Map.groupBy(files, (file) => file.name)) {
    if (name === undefined || namesakes.length === 1) continue;
    for (const file of namesakes) {
      const others = namesakes.filter((other) => other !== file).map(({ origin }) => origin);
      delete file.value;
      file.problems.push({
        message: `${noun} "${name}" is also defined in ${others.join(", ")}`,
        location: file.document!.locate(["metadata", "name"]),
        hint: "Rename or remove one of them. Until then, neither is used.",
      });
    }
  }
  return files;
}

/** A problem in a profile is the same for all the files that meet it, and says which those are. */
function nameUsers(files: NamedFile<unknown>[], noun: string): void {
  const shared = new SharedProblems(noun);
  for (const { name, origin, problems, warnings } of files) {
    for (const problem of [...problems, ...warnings]) shared.add(name ?? origin, problem);
  }
  for (const file of files) {
    file.problems = file.problems.map((problem) => shared.worded(problem));
    file.warnings = file.warnings.map((problem) => shared.worded(problem));
  }
}

/** Guards a new file at `origin` that is to define `name`. */
export async function refuseExisting(
  root: string,
  origin: string,
  noun: string,
  name: string,
  files: NamedFile<unknown>[],
): Promise<void> {
  const hint = "Choose another name, or edit that file.";
  const holder = files.find((file) => file.name === name);
  if (holder) {
    throw new HyveError(`${noun} "${name}" already exists, in ${holder.origin}`, { hint });
  }
  if (await ifExists(Deno.lstat(join(root, origin)))) {
    throw new HyveError(`${origin} already exists`, { hint });
  }
}
