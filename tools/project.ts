// What the scripts behind `deno task` have in common. They run from a checkout, under Deno itself.
import { join, resolve } from "node:path";
import config from "../deno.json" with { type: "json" };
import { problemsOf } from "../src/model/errors.ts";

export const PROJECT = resolve(import.meta.dirname!, "..");
export const VERSION = config.version;

/** A permission set of deno.json, for programs that run without that file. */
export function permissionFlags(set: keyof typeof config.permissions): string[] {
  return Object.entries(config.permissions[set]).map(([name, grant]) =>
    Array.isArray(grant) ? `--allow-${name}=${grant.join(",")}` : `--allow-${name}`
  );
}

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
  if (code !== 0) throw new Error(`Exit status ${code} from: ${[program, ...args].join(" ")}`);
}

/** Runs a task's body, and reports a failure without a stack trace. */
export async function task(body: () => Promise<void>): Promise<void> {
  try {
    if (Deno.version.deno.localeCompare("2.9", "en", { numeric: true }) < 0) {
      throw new Error(`Hyve needs Deno 2.9 or later, and this is ${Deno.version.deno}`);
    }
    await body();
  } catch (error) {
    for (const { message, detail, hint } of problemsOf(error)) {
      console.error([`error: ${message}`, detail, hint].filter(Boolean).join("\n"));
    }
    Deno.exitCode = 1;
  }
}

/** Aborted by SIGINT or SIGTERM, so that a task can unwind and stop the daemons that it started. */
export function interruption(): AbortSignal {
  const interrupt = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(signal, () => interrupt.abort(new Error("Interrupted")));
  }
  return interrupt.signal;
}

/** A temporary directory that `await using` removes. */
export async function scratchDirectory(dir?: string): Promise<{ path: string } & AsyncDisposable> {
  const path = await Deno.realPath(await Deno.makeTempDir({ dir, prefix: "hyve-" }));
  return { path, [Symbol.asyncDispose]: () => Deno.remove(path, { recursive: true }) };
}

/** Deno's cache, for children whose HOME is another. */
export async function denoDirectory(): Promise<string> {
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).output();
  return JSON.parse(new TextDecoder().decode(stdout)).denoDir;
}

/** Ends the control plane whose files are in `directory`, and removes them. */
export async function deleteLocalCluster(name: string, directory: string): Promise<void> {
  await run("/bin/sh", [join(PROJECT, "plugins/modules/local/delete.sh")], {
    env: { HYVE_CLUSTER_NAME: name, HYVE_LOCAL_DIRECTORY: directory },
  });
}
