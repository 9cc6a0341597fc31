import { readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Variables } from "../../model/config.ts";
import { HyveError } from "../../model/errors.ts";
import type { Plugin } from "../../plugin/mod.ts";
import { builtinRegistry } from "../../plugin/registry.ts";
import { ifExists, systemReason, writeAtomically } from "../../system/files.ts";
import { findProgram } from "../../system/programs.ts";
import { clusterName, contextStarter, type Files, localStarter, schemaFiles } from "./starter.ts";

/** The files that Hyve reads secrets from. */
const IGNORED = [".env", "hyve.env"];
const CONTROL_PLANE = ["etcd", "kube-apiserver", "kube-controller-manager"];

export interface InitOptions {
  directory: string;
  /** A context of the user's kubeconfig. Without one, the cluster is made by `localModule`. */
  context?: string;
  localModule: Files;
  builtins: readonly Plugin[];
}

export interface InitResult {
  root: string;
  cluster: string;
  /** What was written, from the root. */
  files: string[];
}

/** Writes a starter repository, or if anything is in the way, nothing. */
export async function initRepository(options: InitOptions): Promise<InitResult> {
  const { context } = options;
  if (context?.trim() === "") {
    throw new HyveError("--context is empty", {
      hint: `"kubectl config get-contexts" lists the names.`,
    });
  }
  const root = resolve(options.directory);
  const cluster = context === undefined ? "dev" : clusterName(context);
  const files: Files = {
    ...schemaFiles(await builtinRegistry(options.builtins)),
    ...context === undefined
      ? localStarter(cluster, options.localModule)
      : contextStarter(cluster, context),
  };
  await refuseOverwrite(root, files, `${cluster}.yaml`);

  const ignored = await ignoreSecrets(join(root, ".gitignore"));
  for (const [name, text] of Object.entries(files)) {
    await writeAtomically(join(root, name), text, { mode: text.startsWith("#!") ? 0o777 : 0o666 });
  }
  return { root, cluster, files: [...ignored ? [".gitignore"] : [], ...Object.keys(files)].sort() };
}

/** The commands that take a new repository to its first reconcile. */
export function nextSteps(
  { context, path, variables }: { context?: string; path?: string; variables: Variables },
): string[] {
  const needed = context === undefined ? ["kubectl", ...CONTROL_PLANE] : ["kubectl"];
  const missing = needed.filter((name) => !findProgram(name, variables));
  const quoted = (word: string): string =>
    /^[\w./][\w./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
  return [
    ...path === undefined ? [] : [`cd ${quoted(path)}`],
    ...missing.length === 0 ? [] : [`hyve tools install ${missing.join(" ")}`],
    "hyve diff",
    "hyve reconcile",
  ];
}

/** A file that is already just as we would write it is left over from an interrupted init. */
async function refuseOverwrite(root: string, files: Files, definition: string): Promise<void> {
  const definitions = await readdir(join(root, "clusters")).catch(() => []);
  const foreign = definitions.some((name) => name !== definition && !name.startsWith("."));
  if (foreign || await ifExists(Deno.lstat(join(root, "hyve.yaml")))) {
    throw new HyveError(`${root} is already a Hyve repository`, {
      hint:
        `Nothing was written. Run "hyve reconcile" in it, or choose another directory with --path.`,
    });
  }
  const taken: string[] = [];
  for (const [name, text] of Object.entries(files)) {
    const path = join(root, name);
    const inTheWay = await Deno.lstat(path).then(
      async () => text !== await Deno.readTextFile(path).catch(() => undefined),
      (error) => !(error instanceof Deno.errors.NotFound),
    );
    if (inTheWay) taken.push(name);
  }
  if (taken.length === 0) return;
  throw new HyveError(
    `Cannot write a repository in ${root}: something is in the way of ${taken.join(", ")}`,
    {
      hint: "Nothing was written. Move it, or choose another directory with --path.",
    },
  );
}

/** Adds the missing lines to the end of a .gitignore, and says whether there were any. */
async function ignoreSecrets(path: string): Promise<boolean> {
  const bytes = await ifExists(Deno.readFile(path)).catch((error) => {
    throw new HyveError(`Cannot read ${path}: ${systemReason(error)}`);
  }) ?? new Uint8Array();
  const old = new TextDecoder().decode(bytes);
  const lines = old.split("\n").map((line) => line.trim().replace(/^\//, ""));
  const missing = IGNORED.filter((name) => !lines.includes(name));
  if (missing.length === 0) return false;
  const end = old.includes("\r\n") ? "\r\n" : "\n";
  const added = [...old === "" || old.endsWith("\n") ? [] : [""], ...missing, ""].join(end);
  await writeAtomically(path, new Uint8Array([...bytes, ...new TextEncoder().encode(added)]));
  return true;
}
