import { join } from "node:path";
import type { Document as YamlDocument } from "yaml";
import * as z from "zod";
import { parseDocument } from "../input/document.ts";
import { readOptionalText } from "../input/text.ts";
import { HyveError } from "../model/errors.ts";
import { sha256 } from "../model/hash.ts";
import { makePrivateDirectory, writeAtomically } from "../system/files.ts";
import { parseGitSource, selects } from "./address.ts";
import type { Section, Target } from "./targets.ts";

const FILE = "hyve.lock";
const VERSION = 1;

const entrySchema = z.looseObject({
  /** A workflow's `metadata.name`. */
  name: z.string().optional(),
  source: z.string().optional(),
  resolved: z.string().optional(),
  commit: z.string().optional(),
  /** Empty in the entries that the Go program wrote for local modules. */
  sha256: z.string().default(""),
});
const sectionSchema = z.record(z.string(), entrySchema).default({});
const lockSchema = z.looseObject({
  version: z.number().optional(),
  modules: sectionSchema,
  workflows: sectionSchema,
  plugins: sectionSchema,
});

export type LockEntry = z.infer<typeof entrySchema>;
export type Lock = z.infer<typeof lockSchema>;

export async function readLock(root: string): Promise<Lock> {
  return parseLock(await readLockText(root));
}

/** The entry under the target's key, else under another spelling of the same source. */
export function findEntry(lock: Lock, target: Target): [key: string, LockEntry] | undefined {
  const entries = Object.entries(lock[target.section]).filter(([, entry]) => entry.sha256 !== "");
  return entries.find(([key]) => key === target.key) ??
    entries.find(([key]) => isSpellingOf(key, target));
}

/** Sets an entry's fields, or with none, removes it. The rest of the file stays as it is. */
export async function editLock(
  { root, cacheDirectory }: { root: string; cacheDirectory: string },
  section: Section,
  key: string,
  fields: Readonly<Record<string, string>> | undefined,
): Promise<void> {
  const { isMap, parseDocument: parseYaml } = await import("yaml");
  using _turn = await takeTurn(root, cacheDirectory);
  const text = await readLockText(root);
  parseLock(text);
  // With this schema every scalar is text, so it is written back as it was typed.
  const document: YamlDocument = parseYaml(text, { schema: "failsafe" });
  if (!isMap(document.contents)) document.contents = document.createNode({ version: `${VERSION}` });
  if (fields === undefined) document.deleteIn([section, key]);
  else {
    for (const path of [[section], [section, key]]) {
      const node = document.getIn(path);
      if (!isMap(node)) document.setIn(path, document.createNode({}));
      else if (node.items.length === 0) node.flow = false;
    }
    for (const [name, value] of Object.entries(fields)) document.setIn([section, key, name], value);
  }
  const indent = text.match(/^( +)[^\s#]/m)?.[1]?.length ?? 2;
  const edited = document.toString({ indent, lineWidth: 0, flowCollectionPadding: false })
    .replace(/\r?\n/g, text.includes("\r\n") ? "\r\n" : "\n");
  await writeAtomically(join(root, FILE), edited);
}

async function readLockText(root: string): Promise<string> {
  return await readOptionalText(join(root, FILE), FILE) ?? "";
}

function parseLock(text: string): Lock {
  const lock = parseDocument(text, FILE, lockSchema);
  if ((lock.version ?? VERSION) <= VERSION) return lock;
  throw new HyveError(`${FILE} has version ${lock.version}, and this Hyve knows ${VERSION}`, {
    hint: "Upgrade Hyve.",
  });
}

function isSpellingOf(key: string, { source }: Target): boolean {
  try {
    return selects({ ...source, version: source.version ?? "latest" }, parseGitSource(key));
  } catch {
    return false; // The key of a local module, or one that we could never have asked for.
  }
}

/** Makes commands that edit one lock file at once take turns. The system frees it at any exit. */
async function takeTurn(root: string, cacheDirectory: string): Promise<Disposable> {
  const directory = join(cacheDirectory, "sources", "turns");
  await makePrivateDirectory(directory);
  const file = await Deno.open(join(directory, sha256(root)), { write: true, create: true });
  await file.lock(true);
  return file;
}
