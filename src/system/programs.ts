import { join, resolve } from "node:path";
import type { Variables } from "../model/config.ts";
import { HyveError } from "../model/errors.ts";

const PINNED = ["kubectl", "helm", "sops", "etcd", "kube-apiserver", "kube-controller-manager"];

/** Where `hyve tools install` puts the pinned programs, under `bin/`. */
export function toolsDirectory(variables: Variables): string {
  const cache = variables.XDG_CACHE_HOME || join(variables.HOME ?? "/", ".cache");
  return variables.HYVE_TOOLS || join(cache, "hyve", "tools");
}

/** The user's PATH, then the pinned tools. */
export function searchPath(variables: Variables): string {
  const path = variables.PATH || "/usr/local/bin:/usr/bin:/bin";
  const pinned = join(toolsDirectory(variables), "bin");
  return path.split(":").includes(pinned) ? path : `${path}:${pinned}`;
}

export function findProgram(name: string, variables: Variables, cwd = "."): string | undefined {
  const directories = name.includes("/") ? [""] : searchPath(variables).split(":");
  return directories.map((directory) => resolve(cwd, directory, name)).find(isExecutable);
}

/** The command that installs these programs, if Hyve can install any of them. */
export function installHint(names: readonly string[]): string | undefined {
  const pinned = names.filter((name) => PINNED.includes(name));
  if (pinned.length === 0) return undefined;
  return `Run "hyve tools install ${pinned.join(" ")}" (from a checkout, "deno task tools").`;
}

export function requireProgram(name: string, variables: Variables, cwd?: string): string {
  const path = findProgram(name, variables, cwd);
  if (path) return path;
  throw new HyveError(`${name} is not on PATH`, {
    hint: installHint([name]) ?? `Install ${name}.`,
  });
}

function isExecutable(path: string): boolean {
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && ((mode ?? 0) & 0o111) !== 0;
  } catch {
    return false;
  }
}
