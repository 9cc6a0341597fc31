import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { dirname, join, relative } from "node:path";
import { HyveError } from "../model/errors.ts";
import { ifExists } from "../system/files.ts";
import { formatSource, type GitSource } from "./address.ts";

export type Shape = "file" | "directory";

export interface Entry {
  /** From the top of the tree. */
  path: string;
  isFile: boolean;
}

/** Everything but directories, in the byte order of whole paths. Links are not followed. */
export async function listTree(top: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  const visit = async (directory: string): Promise<void> => {
    for await (const { name, isDirectory, isFile } of Deno.readDir(join(top, directory))) {
      if (name === ".git") continue;
      if (isDirectory) await visit(join(directory, name));
      else entries.push({ path: join(directory, name), isFile });
    }
  };
  await visit("");
  return entries.sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)));
}

/**
 * The digest in hyve.lock, which must equal the Go program's: of a file, its bytes, and of a
 * directory, each file's path, a line feed and its bytes. Only plain files have one.
 */
export async function digestOf(path: string): Promise<string | undefined> {
  const info = await ifExists(Deno.lstat(path));
  const hash = createHash("sha256");
  const add = async (file: string): Promise<void> => {
    for await (const chunk of (await Deno.open(file)).readable) hash.update(chunk);
  };
  if (info?.isFile) await add(path);
  else if (!info?.isDirectory) return undefined;
  else {
    for (const entry of await listTree(path)) {
      if (!entry.isFile) return undefined;
      hash.update(`${entry.path}\n`);
      await add(join(path, entry.path));
    }
  }
  return hash.digest("hex");
}

/** The real path of what `source` names in a checkout. Nothing in it links out of the checkout. */
export async function locate(checkout: string, source: GitSource, shape: Shape): Promise<string> {
  const top = await Deno.realPath(checkout);
  const found = await confine(top, source.path, source);
  if ((await Deno.stat(found)).isDirectory !== (shape === "directory")) {
    throw new HyveError(`${formatSource(source)} is not a ${shape}`, {
      hint: `Name one ${shape} after "//", as in host/org/repo//path@version.`,
    });
  }
  for (const { path, isFile } of shape === "directory" ? await listTree(found) : []) {
    if (!isFile) await confine(top, relative(top, join(found, path)), source);
  }
  return found;
}

/** Copies what `locate` found. A link to a file becomes that file, so the copy stands alone. */
export async function copyTree(from: string, to: string, source: GitSource): Promise<void> {
  if ((await Deno.stat(from)).isFile) return await Deno.copyFile(from, to);
  await Deno.mkdir(to);
  for (const { path, isFile } of await listTree(from)) {
    if (!isFile && !(await Deno.stat(join(from, path))).isFile) {
      throw new HyveError(`In ${formatSource(source)}, "${path}" is a symlink to a directory`, {
        hint: "A locked source may link only to files of its own repository.",
      });
    }
    await Deno.mkdir(dirname(join(to, path)), { recursive: true });
    await Deno.copyFile(join(from, path), join(to, path));
  }
}

async function confine(top: string, path: string, source: GitSource): Promise<string> {
  const real = await Deno.realPath(join(top, path)).catch(() => undefined);
  if (real !== undefined && `${real}/`.startsWith(`${top}/`)) return real;
  const name = formatSource(source);
  if (real === undefined && !await Deno.lstat(join(top, path)).catch(() => undefined)) {
    throw new HyveError(`Cannot find "${path}" in ${formatSource({ ...source, path: "" })}`);
  }
  throw new HyveError(`In ${name}, the symlink "${path}" leads to nothing in the repository`, {
    hint: "A remote source may link only to its own files.",
  });
}
