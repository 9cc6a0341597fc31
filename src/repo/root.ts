import { dirname, join, resolve } from "node:path";
import { HyveError } from "../model/errors.ts";
import { ifExists } from "../system/files.ts";

/** Nothing names a repository, which some commands can do without. */
export class NoRepository extends HyveError {}

export interface RootOptions {
  /** `--path`. */
  path?: string;
  cwd: string;
  home: string;
}

/** `--path`, else the nearest repository at or above `cwd`, else the current context. */
export async function findRoot({ path, cwd, home }: RootOptions): Promise<string> {
  if (path !== undefined) {
    const root = resolve(cwd, path);
    if (await isDirectory(root)) return root;
    throw new HyveError(`Cannot use --path ${root}: no such directory`, {
      hint: "Give the directory that holds hyve.yaml or clusters/.",
    });
  }
  return await nearestRoot(resolve(cwd)) ?? await contextRoot(cwd, home);
}

export async function nearestRoot(directory: string): Promise<string | undefined> {
  const config = await ifExists(Deno.stat(join(directory, "hyve.yaml")));
  if (config || await isDirectory(join(directory, "clusters"))) return directory;
  return dirname(directory) === directory ? undefined : nearestRoot(dirname(directory));
}

export async function isDirectory(path: string): Promise<boolean> {
  return (await ifExists(Deno.stat(path)))?.isDirectory ?? false;
}

async function contextRoot(cwd: string, home: string): Promise<string> {
  const { listContexts } = await import("./contexts.ts");
  const context = (await listContexts(home)).find(({ current }) => current);
  if (!context) {
    throw new NoRepository(
      `No hyve.yaml or clusters/ in ${cwd} or above it, and no current context`,
      {
        hint: 'Run "hyve init" to start a repository, or name one with --path.',
      },
    );
  }
  if (await isDirectory(context.path)) return context.path;
  throw new HyveError(`The directory of context "${context.name}" is gone: ${context.path}`, {
    hint: `Choose another with "hyve context use", or run "hyve context remove ${context.name}".`,
  });
}
