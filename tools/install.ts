// deno task install [--root DIR] [--force]
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { build } from "./build.ts";
import { fromCaller, scratchDirectory, task, VERSION } from "./project.ts";

await task(async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: { root: { type: "string" }, force: { type: "boolean" } },
  });
  const root = fromCaller(values.root ?? join(homedir(), ".local"));
  const [bin, lib] = [join(root, "bin"), join(root, "lib/hyve")];
  const executable = join(bin, "hyve");
  if (existsSync(executable) && !existsSync(lib) && !values.force) {
    throw new Error(`${executable} is another program; choose another --root, or pass --force`);
  }

  await Deno.mkdir(bin, { recursive: true });
  await Deno.mkdir(join(root, "lib"), { recursive: true });
  await using staging = await scratchDirectory(join(root, "lib"));
  const launcher = await build(staging.path);

  // Chunks are named by their content and the entry point goes last, so a hyve that is running, or
  // starts meanwhile, always finds the files of its own version.
  const built = join(staging.path, "lib/hyve");
  const files = [...Deno.readDirSync(built)].map(({ name }) => name);
  await Deno.mkdir(lib, { recursive: true });
  for (const name of [...files.filter((name) => name !== "main.js"), "main.js"]) {
    await Deno.rename(join(built, name), join(lib, name));
  }
  await Deno.rename(launcher, executable);

  console.log(`Installed hyve ${VERSION} as ${executable}`);
  if (!Deno.env.get("PATH")?.split(":").includes(bin)) {
    console.log(`To put it on PATH: export PATH="${bin}:$PATH"`);
  }
});
