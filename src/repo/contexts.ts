import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { Document } from "../input/document.ts";
import { formatYaml } from "../input/yaml/format.ts";
import { suggest } from "../input/nearest.ts";
import { readOptionalText } from "../input/text.ts";
import { refuseLaterVersion } from "../input/version.ts";
import { HyveError } from "../model/errors.ts";
import { checkName } from "../model/names.ts";
import { ifExists, makePrivateDirectory, writeAtomically } from "../system/files.ts";
import { lock } from "../system/lock.ts";

const VERSION = 1;

const contextsSchema = z.looseObject({
  version: z.int().default(VERSION),
  current: z.string().optional(),
  contexts: z.array(z.looseObject({ name: z.string(), path: z.string() })).default([]),
});
type Contexts = z.infer<typeof contextsSchema>;

/** A name for a repository's directory, so that commands work from anywhere. */
export interface Context {
  name: string;
  path: string;
  current: boolean;
}

export async function listContexts(home: string): Promise<Context[]> {
  const { contexts, current } = await load(home);
  return contexts.map(({ name, path }) => ({ name, path, current: name === current }));
}

/** The named context, or the current one. */
export async function findContext(home: string, name?: string): Promise<Context> {
  const contexts = await listContexts(home);
  const found = contexts.find((each) => name === undefined ? each.current : each.name === name);
  if (found) return found;
  const names = contexts.map((each) => each.name);
  const create = 'Make one with "hyve context create".';
  if (name !== undefined) {
    throw new HyveError(`No context is named "${name}"`, { hint: suggest(name, names) ?? create });
  }
  throw new HyveError("There is no current context", {
    hint: names.length > 0 ? `Run "hyve context use" with one of: ${names.join(", ")}.` : create,
  });
}

/** It becomes the current one if none is. The name defaults to the directory's. */
export async function createContext(
  home: string,
  directory: string,
  name: string = basename(resolve(directory)),
): Promise<Context> {
  checkName("context", name);
  const path = await ifExists(Deno.realPath(directory));
  if (!path || !(await Deno.stat(path)).isDirectory) {
    throw new HyveError(`Cannot create context "${name}": ${directory} is not a directory`, {
      hint: 'Make the repository first, with "hyve init".',
    });
  }
  await update(home, (file) => {
    const taken = file.contexts.find((each) => each.name === name);
    if (taken) {
      throw new HyveError(`Context "${name}" already exists, for ${taken.path}`, {
        hint: `Choose another name, or run "hyve context remove ${name}" first.`,
      });
    }
    file.contexts.push({ name, path });
    file.current ||= name;
  });
  return await findContext(home, name);
}

export async function useContext(home: string, name: string): Promise<Context> {
  const context = await findContext(home, name);
  await update(home, (file) => file.current = name);
  return { ...context, current: true };
}

/** Forgets the name. The directory stays, and no other context becomes current in its place. */
export async function removeContext(home: string, name: string): Promise<Context> {
  const context = await findContext(home, name);
  await update(home, (file) => {
    file.contexts = file.contexts.filter((each) => each.name !== name);
    if (file.current === name) delete file.current;
  });
  return context;
}

function pathIn(home: string): string {
  return join(home, "contexts.yaml");
}

async function load(home: string): Promise<Contexts> {
  const path = pathIn(home);
  const document = new Document(await readOptionalText(path) ?? "", path);
  refuseLaterVersion(document, VERSION);
  return document.parse(contextsSchema);
}

async function update(home: string, change: (file: Contexts) => void): Promise<void> {
  const path = pathIn(home);
  await makePrivateDirectory(dirname(path));
  using _lock = await lock(`${path}.lock`);
  const file = await load(home);
  change(file);
  const { version, current, ...rest } = file;
  await writeAtomically(path, formatYaml({ version, current, ...rest }), { mode: 0o600 });
}
