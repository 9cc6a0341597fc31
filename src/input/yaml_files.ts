import { Buffer } from "node:buffer";
import { join } from "node:path";
import { decodeText, encodeLike, readBytes } from "./text.ts";
import { HyveError } from "../model/errors.ts";
import { ifExists, systemReason, writeAtomically } from "../system/files.ts";

/**
 * The YAML files in a directory and below it, as paths from `root`, in lexical order. Hidden ones,
 * such as editors' lock files, are left out. A missing directory has none.
 */
export async function yamlFiles(root: string, directory: string): Promise<string[]> {
  const files: string[] = [];
  const visited = new Set<string>();

  const visit = async (parent: string): Promise<void> => {
    const real = await ifExists(Deno.realPath(join(root, parent)));
    if (!real || visited.has(real)) return;
    visited.add(real);
    const entries = await Array.fromAsync(Deno.readDir(real));
    entries.sort((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)));
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      const path = join(parent, entry.name);
      // A link that leads nowhere is listed, so that it is reported rather than taken as removed.
      const target = entry.isSymlink ? await Deno.stat(join(root, path)).catch(() => entry) : entry;
      if (target.isDirectory) await visit(path);
      else if (target.isSymlink || /\.ya?ml$/i.test(entry.name)) files.push(path);
    }
  };

  await visit(directory).catch((error) => {
    throw new HyveError(`Cannot list ${directory}/: ${systemReason(error)}`);
  });
  return files;
}

/** Edits the file as it is now, keeping its encoding and mode. Does nothing if it is gone. */
export async function editFile(
  root: string,
  origin: string,
  edit: (text: string) => string,
): Promise<void> {
  const path = join(root, origin);
  const bytes = await readBytes(path, origin);
  if (!bytes) return;
  const text = decodeText(bytes, origin);
  const edited = edit(text);
  if (edited !== text) await writeAtomically(path, encodeLike(bytes, edited));
}
