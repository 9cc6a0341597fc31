import { Buffer } from "node:buffer";
import { basename, dirname, join } from "node:path";
import { readBytes, readOptionalText } from "../input/text.ts";
import { HyveError } from "../model/errors.ts";
import { checkName, isName } from "../model/names.ts";
import { ifExists, removeDurably, writeAtomically } from "../system/files.ts";
import type { StateBackend } from "./handle.ts";
import { lockCluster } from "./file_lock.ts";
import { formatState, parseState } from "./format.ts";
import { yamlFiles } from "../input/yaml_files.ts";

export const DIRECTORY = "cluster-state";
const SUFFIX = ".state.yaml";

export function stateFile(root: string, name: string): [path: string, origin: string] {
  checkName("cluster", name);
  const origin = join(DIRECTORY, name + SUFFIX);
  return [join(root, origin), origin];
}

/** A new path in `directory` for a copy of a cluster's state. */
export function copyPath(directory: string, name: string): string {
  const time = new Date().toISOString().replace(/\W/g, "");
  return join(directory, `${name}.${time}-${crypto.randomUUID().slice(0, 4)}${SUFFIX}`);
}

/** States as files of the repository at `root`. Copies of old ones go to `privateDirectory`. */
export function stateFiles(
  { root, privateDirectory }: { root: string; privateDirectory: string },
): StateBackend {
  const fileOf = (name: string): [path: string, origin: string] => stateFile(root, name);
  return {
    async names() {
      return (await yamlFiles(root, DIRECTORY))
        .filter((path) => dirname(path) === DIRECTORY && path.endsWith(SUFFIX))
        .map((path) => basename(path, SUFFIX))
        .filter(isName);
    },
    async load(name) {
      const [path, origin] = fileOf(name);
      const text = await readOptionalText(path, origin);
      if (text !== undefined) return parseState(text, origin);
      if (!(await ifExists(Deno.lstat(path)))?.isSymlink) return undefined;
      throw new HyveError(`Cannot read ${origin}: it is a link to a file that is missing`);
    },
    async save(name, state) {
      const [path, origin] = fileOf(name);
      const bytes = Buffer.from(formatState(state));
      const stored = await readBytes(path, origin);
      if (!stored || !bytes.equals(stored)) await writeAtomically(path, bytes);
    },
    async archive(name) {
      const stored = await readBytes(...fileOf(name));
      if (!stored) return undefined;
      const copy = copyPath(join(privateDirectory, "archive"), name);
      await writeAtomically(copy, stored, { mode: 0o600 });
      return copy;
    },
    remove: (name) => removeDurably(fileOf(name)[0]),
    lock: (name) => lockCluster(dirname(fileOf(name)[0]), name),
  };
}
