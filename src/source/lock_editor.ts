import { join } from "node:path";
import { type Document, isMap, parseDocument } from "yaml";
import { sha256 } from "../model/hash.ts";
import { makePrivateDirectory, writeAtomically } from "../system/files.ts";
import { lock } from "../system/lock.ts";
import { LOCK_FILE, LOCK_VERSION, parseLock, readLockText } from "./lock_file.ts";
import type { Section } from "./targets.ts";

/** Sets an entry's fields, or with none, removes it. The rest of the file stays as it is. */
export async function editLock(
  { root, cacheDirectory }: { root: string; cacheDirectory: string },
  section: Section,
  key: string,
  fields: Readonly<Record<string, string>> | undefined,
): Promise<void> {
  const locks = join(cacheDirectory, "sources", "locks");
  await makePrivateDirectory(locks);
  using _lock = await lock(join(locks, sha256(root)));
  const text = await readLockText(root);
  parseLock(text); // A file that we cannot read is not ours to rewrite.
  // With this schema every scalar is text, so it is written back as it was typed.
  const document: Document = parseDocument(text, { schema: "failsafe" });
  if (!isMap(document.contents)) {
    document.contents = document.createNode({ version: `${LOCK_VERSION}` });
  }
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
  await writeAtomically(join(root, LOCK_FILE), edited);
}
