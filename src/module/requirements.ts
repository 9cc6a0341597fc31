import type { Variables } from "../model/config.ts";
import { HyveError } from "../model/errors.ts";
import { findProgram, installHint } from "../system/programs.ts";
import type { Requirement, Script } from "./executor.ts";

/** Throws one error that names every required tool that is not on PATH. */
export function requireTools(script: Script, env: Variables, cwd: string): void {
  const missing = script.tools.filter(({ name }) => !findProgram(name, env, cwd));
  if (missing.length === 0) return;
  const hint = installHint(missing.map(({ name }) => name));
  throw new HyveError(unmetTools(script, missing), hint ? { hint } : {});
}

export function unmetTools({ module }: Script, missing: readonly Requirement[]): string {
  const lines = missing.map(({ name, description }) =>
    `\n  - required tool '${name}' not found in PATH${description ? ` (${description})` : ""}`
  );
  return `${module ? "module" : "workflow"} tool requirements not met:${lines.join("")}`;
}

/** Says which of the script's `deps` are not on PATH. They may be package names, so it still runs. */
export function missingDeps(
  { deps, step }: Script,
  env: Variables,
  cwd: string,
): string | undefined {
  const missing = deps?.filter((name) => !findProgram(name, env, cwd)) ?? [];
  return missing.length > 0 ? unmetDeps(step, missing) : undefined;
}

export function unmetDeps(step: string, missing: readonly string[]): string {
  return `Not found in PATH, though ${step} lists it under deps: ${missing.join(", ")}`;
}
