// What the scripts behind `deno task` have in common. They run from a checkout, under Deno itself.
import { resolve } from "node:path";
import config from "../deno.json" with { type: "json" };

export const PROJECT = resolve(import.meta.dirname!, "..");
export const VERSION = config.version;

/** The permission set `hyve` of deno.json, for programs that run without that file. */
export const PERMISSION_FLAGS = Object.entries(config.permissions.hyve).map(([name, grant]) =>
  Array.isArray(grant) ? `--allow-${name}=${grant.join(",")}` : `--allow-${name}`
);

/** A path as the person who typed `deno task` meant it. */
export function fromCaller(path: string): string {
  return resolve(Deno.env.get("INIT_CWD") ?? ".", path);
}

/** Runs a program on our terminal; it must succeed. */
export async function run(
  program: string,
  args: string[],
  options: Deno.CommandOptions = {},
): Promise<void> {
  const { code } = await new Deno.Command(program, { args, ...options }).spawn().status;
  if (code !== 0) throw new Error(`${program} ${args[0]} ended with exit status ${code}`);
}

/** Runs a task's body, and reports a failure without a stack trace. */
export async function task(body: () => Promise<void>): Promise<void> {
  try {
    await body();
  } catch (error) {
    const { message, detail, hint } = error as Error & { detail?: string; hint?: string };
    console.error([`error: ${message}`, detail, hint].filter(Boolean).join("\n"));
    Deno.exitCode = 1;
  }
}

/** A temporary directory that `await using` removes. */
export async function scratchDirectory(dir?: string): Promise<{ path: string } & AsyncDisposable> {
  const path = await Deno.realPath(await Deno.makeTempDir({ dir, prefix: "hyve-" }));
  return { path, [Symbol.asyncDispose]: () => Deno.remove(path, { recursive: true }) };
}
