// The sources of `envFrom` in local mode.
import type { Variables } from "../model/config.ts";
import type { EnvSource } from "../model/env_from.ts";
import { HyveError } from "../model/errors.ts";
import type { SourceFile } from "../model/public_types.ts";
import { parseVariables } from "./parse.ts";
import { type ProgramOptions, secretOutput } from "./run.ts";
import { decrypt, sopsFormat } from "./sops.ts";

/** `Error: not logged in` is a flat YAML map too. */
const COMPLAINT = /^(?:error|fatal|warning|usage)$/i;

type ReadFile = (path: string) => Promise<SourceFile>;

export async function readEnvSource(
  source: EnvSource,
  readFile: ReadFile,
  options: ProgramOptions,
): Promise<Variables> {
  if (source.command) return await readCommand(source.command, options);
  if (source.sops === undefined) return await readFileSource(source, readFile);
  const encrypted = await requireEncrypted(source.sops, readFile);
  // The same parser as for a plain file, so that encrypting a file never changes its meaning.
  return parseVariables({ ...encrypted, text: await decrypt(encrypted, options) }, true);
}

export async function requireEncrypted(path: string, readFile: ReadFile): Promise<SourceFile> {
  const file = await readFile(asLocalPath(path));
  if (sopsFormat(file)) return file;
  throw new HyveError("SOPS has not encrypted it", {
    hint: `Run "sops encrypt --in-place ${file.origin}", or name it with "file".`,
  });
}

/** For a source that runs no program. */
export async function readFileSource({ file }: EnvSource, readFile: ReadFile): Promise<Variables> {
  if (file === undefined) {
    throw new HyveError("Only cluster mode can read a Secret", {
      hint: 'Use "file", "sops" or "command".',
    });
  }
  const plain = await readFile(asLocalPath(file));
  if (!sopsFormat(plain)) return parseVariables(plain, true);
  throw new HyveError("SOPS has encrypted it", { hint: 'Name it with "sops", not "file".' });
}

/** A source is always a local file, so its `./` may be left out. */
function asLocalPath(path: string): string {
  return /^\.{0,2}\//.test(path) ? path : `./${path}`;
}

async function readCommand(command: string[], options: ProgramOptions): Promise<Variables> {
  const hint = "Run it yourself to see what it prints. Hyve shows none of it, as it may be secret.";
  const text = await secretOutput(
    command,
    options,
    (code) => new HyveError(`It ended with status ${code}`, { hint }),
  );
  const variables = parseVariables({ text, origin: `the output of ${command[0]}` }, false);
  if (!Object.keys(variables).some((name) => COMPLAINT.test(name))) return variables;
  throw new HyveError("It printed an error or a warning in place of variables", { hint });
}
