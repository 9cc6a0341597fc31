import { Buffer } from "node:buffer";
import { basename, dirname, join } from "node:path";
import { readBytes, readOptionalText } from "../input/text.ts";
import { HyveError } from "../model/errors.ts";
import { checkName, isName } from "../model/names.ts";
import type { StateStore } from "../reconcile/ports.ts";
import { ifExists, removeDurably, writeAtomically } from "../system/files.ts";
import type { Repository } from "../repo/repository.ts";
import { lockRepository } from "./run_lock.ts";
import { formatState, parseState } from "./format.ts";
import { yamlFiles } from "../repo/yaml_files.ts";

export { LockHeld } from "./run_lock.ts";

const DIRECTORY = "cluster-state";
const SUFFIX = ".state.yaml";

export function fileStateStore(
  { root, privateDirectory }: Pick<Repository, "root" | "privateDirectory">,
): StateStore {
  const fileOf = (name: string): [path: string, origin: string] => {
    checkName("cluster", name);
    const origin = join(DIRECTORY, name + SUFFIX);
    return [join(root, origin), origin];
  };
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
      const stamp = `${new Date().toISOString().replace(/\W/g, "")}-${
        crypto.randomUUID().slice(0, 4)
      }`;
      const copy = join(privateDirectory, "archive", `${name}.${stamp}${SUFFIX}`);
      await writeAtomically(copy, stored, { mode: 0o600 });
      return copy;
    },
    remove: (name) => removeDurably(fileOf(name)[0]),
    lock: () => lockRepository(root, privateDirectory),
  };
}
