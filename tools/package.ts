// deno task package [--outdir DIR]
import { join } from "node:path";
import { parseArgs } from "node:util";
import { build } from "./build.ts";
import { fromCaller, PROJECT, run, scratchDirectory, task, VERSION } from "./project.ts";

await task(async () => {
  const { values } = parseArgs({ args: Deno.args, options: { outdir: { type: "string" } } });
  const directory = fromCaller(values.outdir ?? join(PROJECT, "dist"));
  const arch = { x86_64: "x64", aarch64: "arm64" }[Deno.build.arch];
  const name = `hyve-${VERSION}-${Deno.build.os}-${arch}`;
  const archive = join(directory, `${name}.tar.gz`);

  await using scratch = await scratchDirectory();
  await build(join(scratch.path, name));
  await Deno.mkdir(directory, { recursive: true });
  // Unpacked by root, the files would otherwise belong to whoever has the builder's user id.
  const owner = Deno.build.os === "linux" ? ["--owner=0", "--group=0"] : ["--uid=0", "--gid=0"];
  await run("tar", ["-czf", archive, ...owner, "--numeric-owner", "-C", scratch.path, name]);
  console.log(archive);
});
