// deno task compile [--target TRIPLE] [--output FILE]
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { bundle } from "./build.ts";
import { fromCaller, permissionFlags, PROJECT, run, scratchDirectory, task } from "./project.ts";

await task(async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: { target: { type: "string" }, output: { type: "string" } },
  });
  const output = fromCaller(values.output ?? join(PROJECT, "dist/hyve"));

  // The binary holds the very bundle that the tests run. --quiet is kept in it, and stops Deno's
  // remark at every start about an allowed program that is not installed.
  await using scratch = await scratchDirectory();
  await bundle(scratch.path);
  const flags = ["--quiet", "--no-prompt", "--no-config", "--no-lock", ...permissionFlags("hyve")];
  if (values.target) flags.push(`--target=${values.target}`);
  await Deno.mkdir(dirname(output), { recursive: true });
  try {
    await run(Deno.execPath(), ["compile", ...flags, `--output=${output}`, "main.js"], {
      cwd: scratch.path,
    });
  } catch (error) {
    const hint = "If Deno cannot download its runtime here, use `deno task package` instead.";
    throw Object.assign(error as Error, { hint });
  }
  console.log(output);
});
