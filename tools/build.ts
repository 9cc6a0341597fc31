// The installed form of Hyve: bin/hyve, and in lib/hyve the Deno runtime and the bundled program.
import { join } from "node:path";
import launcher from "./launcher.sh" with { type: "text" };
import { permissionFlags, PROJECT, run } from "./project.ts";

/** A deno.json, package.json or lock file near the user's repository or plugins is not ours. */
const ISOLATION_FLAGS = ["--no-config", "--no-lock", "--node-modules-dir=none"];

/**
 * Bundles the program into `directory`, as main.js and a chunk for each `import()`, so that a
 * command loads only the code that it runs.
 */
export async function bundle(directory: string): Promise<void> {
  const flags = ["--quiet", "--code-splitting", "--outdir", directory];
  await run(Deno.execPath(), ["bundle", ...flags, "main.ts"], { cwd: PROJECT });
}

/** Fills `root` with a Hyve that needs nothing outside it, and gives the executable. */
export async function build(root: string): Promise<string> {
  const lib = await makeLayout(root);
  await bundle(lib);
  await Deno.copyFile(Deno.execPath(), join(lib, "deno"));
  return await writeLauncher(root, ISOLATION_FLAGS);
}

/** As `build`, but the executable runs the checkout's source as it is at each start. */
export async function linkSource(root: string): Promise<string> {
  const lib = await makeLayout(root);
  await Deno.symlink(Deno.execPath(), join(lib, "deno"));
  const main = JSON.stringify(join(PROJECT, "main.ts"));
  await Deno.writeTextFile(join(lib, "main.js"), `import ${main};\n`);
  const config = join(PROJECT, "deno.json").replaceAll("'", `'\\''`);
  return await writeLauncher(root, [`--config='${config}'`]);
}

async function makeLayout(root: string): Promise<string> {
  await Deno.mkdir(join(root, "bin"), { recursive: true });
  await Deno.mkdir(join(root, "lib/hyve"), { recursive: true });
  return join(root, "lib/hyve");
}

async function writeLauncher(root: string, flags: string[]): Promise<string> {
  const path = join(root, "bin/hyve");
  const text = launcher.replace("@FLAGS@", () => [...flags, ...permissionFlags("hyve")].join(" "));
  await Deno.writeTextFile(path, text, { mode: 0o755 });
  return path;
}
