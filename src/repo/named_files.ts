import { join } from "node:path";
import pLimit from "p-limit";
import { readCluster } from "../input/cluster.ts";
import { Document, type Warn } from "../input/document.ts";
import { readText } from "../input/text.ts";
import type { Cluster } from "../model/cluster.ts";
import { HyveError, type Problem, problemsOf } from "../model/errors.ts";
import { isName } from "../model/names.ts";
import { ifExists } from "../system/files.ts";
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
): Promise<NamedFile<Cluster>[]> {
  const origins = (await yamlFiles(root, "clusters")).filter((path) =>
    !path.endsWith(".state.yaml")
  );
  return await readNamedFiles(
    root,
    origins,
    "Cluster",
    (document, warn) => readCluster(document, registry.kinds, warn),
  );
}

/** A broken file stops no other, and files that share a name are all broken. */
export async function readNamedFiles<T>(
  root: string,
  origins: string[],
  noun: string,
  read: (document: Document, warn: Warn) => T,
): Promise<NamedFile<T>[]> {
  const files = await pLimit(OPEN_FILES).map(origins, async (origin) => {
    const file: NamedFile<T> = { origin, problems: [], warnings: [] };
    try {
      file.document = new Document(await readText(join(root, origin), origin), origin);
      const name = file.document.text(["metadata", "name"]);
      if (name && isName(name)) file.name = name;
      file.value = read(file.document, (warning) => file.warnings.push(warning));
    } catch (error) {
      file.problems.push(...problemsOf(error));
    }
    return file;
  });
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
