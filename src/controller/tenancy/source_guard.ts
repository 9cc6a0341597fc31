import { dirname, join, relative, resolve } from "node:path";
import * as z from "zod";
import { parseDocument } from "../../input/document.ts";
import { readText } from "../../input/text.ts";
import { HyveError } from "../../model/errors.ts";
import { ifExists } from "../../system/files.ts";

const KUSTOMIZATION = /^(kustomization\.ya?ml|Kustomization)$/;
const CHART_FILE = /^(Chart|requirements)\.(yaml|lock)$/;
/** Helm and kustomize end a line at these and we do not, so a comment could hide a path from us. */
const OLD_LINE_BREAK = /[\u0085\u2028\u2029]/;

/**
 * A chart or kustomization from git can lead Helm or kubectl to other directories: by a `file://`
 * dependency, a base, or a link. This follows them all, and refuses any that leaves `boundary`.
 */
export async function confineDirectory(start: string, boundary: string): Promise<void> {
  const inside = `${await Deno.realPath(boundary)}/`;
  const top = await Deno.realPath(start);
  const visited = new Set<string>();

  async function follow(from: string, target: string, isNamed: boolean): Promise<void> {
    const path = await Deno.realPath(target).catch(() => undefined);
    // Helm builds in a copy, from which a path that is missing here may lead somewhere.
    if (path === undefined && !isNamed) return;
    if (!(path ?? resolve(target)).startsWith(inside)) {
      throw new HyveError(`${relative(top, from)} refers to files outside its git repository`, {
        hint: "Keep bases, dependencies and the targets of links in the same repository.",
      });
    }
    if (path && (await Deno.stat(path)).isDirectory) await visit(path, isNamed);
  }

  /** A kustomization counts only where it is asked for. Elsewhere it may be a chart's template. */
  async function visit(directory: string, isNamed: boolean): Promise<void> {
    if (visited.has(`${isNamed} ${directory}`)) return;
    visited.add(`${isNamed} ${directory}`);
    for await (const { name, isDirectory, isSymlink } of Deno.readDir(directory)) {
      const path = join(directory, name);
      if (isDirectory || isSymlink) await follow(path, path, false);
      if (isDirectory || !(CHART_FILE.test(name) || (isNamed && KUSTOMIZATION.test(name)))) {
        continue;
      }
      for (const target of await directoriesNamedIn(path, name)) await follow(path, target, true);
    }
  }

  await visit(top, true);
}

/** Files need no check: kustomize reads none outside a kustomization's own directory. */
async function directoriesNamedIn(file: string, name: string): Promise<string[]> {
  const [base, text] = [dirname(file), await readText(file, name)];
  if (OLD_LINE_BREAK.test(text)) {
    throw new HyveError(`${name} has one of the line breaks U+0085, U+2028 and U+2029`, {
      hint: "Remove or escape it, since it could hide a path outside its git repository.",
    });
  }
  const named = CHART_FILE.test(name)
    ? await dependenciesIn(text, name, base)
    : listedPaths(text, name);
  // Tools differ on whether ".." is taken before or after links, so both readings are checked.
  const paths = named.flatMap((path) => [resolve(base, path), `${base}/${path}`]);
  const stats = await Promise.all(paths.map((path) => ifExists(Deno.stat(path)).catch(() => {})));
  return paths.filter((_, at) => stats[at]?.isDirectory ?? CHART_FILE.test(name));
}

/** Behind a link, a dependency's own ".." would start from the link, not from where we look. */
async function dependenciesIn(text: string, name: string, base: string): Promise<string[]> {
  const paths = textsIn(parseDocument(text, name, z.unknown()))
    .filter((text) => text.startsWith("file://")).map((url) => url.slice("file://".length));
  for (const path of paths) {
    const named = resolve(base, path);
    if (await Deno.realPath(named).catch(() => named) === named) continue;
    throw new HyveError(`${name} reaches the dependency ${path} through a link`, {
      hint: "Name the directory itself, since a link could lead outside its git repository.",
    });
  }
  return paths;
}

/** Bases, components, generators and the like are all lists of text at the top level. */
function listedPaths(text: string, name: string): string[] {
  const lists = Object.values(parseDocument(text, name, z.unknown()) ?? {}).filter(Array.isArray);
  return lists.flat().filter((item) => typeof item !== "object").map(String);
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
