// deno task test [PATH...] [--filter TEXT] [other flags of deno test]
//
// Runs every test, or those in the paths, against the program as it is installed. HYVE_BIN names
// another executable to test. HYVE_TEST_PLANE names a directory in which the shared control plane
// is started if need be, and left running for the next time.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { build } from "./build.ts";
import { installTestTools } from "./dev_tools.ts";
import { endLeftovers } from "./leftovers.ts";
import {
  deleteLocalCluster,
  denoDirectory,
  fromCaller,
  permissionFlags,
  scratchDirectory,
  task,
} from "./project.ts";

/** Bundling takes a second or two, and the bundle starts twice as fast as the source. */
async function executable(root: string): Promise<string> {
  const given = Deno.env.get("HYVE_BIN");
  return given ? fromCaller(given) : await build(root);
}

/** Counts tests and their steps. */
function tally(junit: string): { passed: number; failed: number; skipped: number } {
  const count = (pattern: RegExp): number => junit.match(pattern)?.length ?? 0;
  const [failed, skipped] = [count(/<(failure|error)\b/g), count(/<skipped\b/g)];
  return { passed: count(/<testcase\b/g) - failed - skipped, failed, skipped };
}

await task(async () => {
  const isPath = (arg: string, index: number): boolean =>
    Deno.args[index - 1] !== "--filter" && existsSync(fromCaller(arg));
  const args = Deno.args.map((arg, index) => isPath(arg, index) ? fromCaller(arg) : arg);

  await using scratch = await scratchDirectory();
  const ownPlane = join(scratch.path, "plane");
  const report = join(scratch.path, "junit.xml");
  const tools = await installTestTools();
  const env = {
    PATH: `${tools}/bin:${tools}/dev/bin:${Deno.env.get("PATH")}`,
    HYVE_TOOLS: tools,
    HYVE_BIN: await executable(join(scratch.path, "program")),
    HYVE_TEST_PLANE: fromCaller(Deno.env.get("HYVE_TEST_PLANE") || ownPlane),
    DENO_DIR: await denoDirectory(),
    DENO_JOBS: Deno.env.get("DENO_JOBS") ?? "4",
    TMPDIR: scratch.path,
    // kubectl and Helm live for a moment, and would spend a part of it collecting garbage.
    GOGC: "400",
  };

  const flags = [...permissionFlags("test"), "--no-check", "--parallel", `--junit-path=${report}`];
  const tests = new Deno.Command(Deno.execPath(), { args: ["test", ...flags, ...args], env })
    .spawn();
  // Outlive the tests, to clean up after them.
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(signal, () => tests.kill(signal));
  }
  const { success } = await tests.status;

  if (existsSync(ownPlane)) await deleteLocalCluster("plane", ownPlane);
  const leftovers = await endLeftovers(scratch.path);
  for (const command of leftovers) console.error(`A test left this running: ${command}`);
  const junit = existsSync(report) ? await Deno.readTextFile(report) : "";
  const { passed, failed, skipped } = tally(junit);
  // The report also calls skipped those that a filter left out.
  const anySkipped = skipped > 0 && !args.some((arg) => arg.startsWith("--filter"));
  const mayNotSkip = anySkipped && Deno.env.get("CI") === "true";
  if (anySkipped) {
    console.error(`${skipped} skipped${mayNotSkip ? ", which CI does not allow" : ""}`);
    // test/support/needs.ts ends the name of a skipped test with what it needs.
    const needs = new Set(junit.match(/(?<=\[)needs [^"]*(?=\]")/g));
    for (const need of needs) console.error(`  ${need}`);
  }
  // A run that broke outside any test counts as a failure too.
  const broken = !success || leftovers.length > 0 || mayNotSkip;
  console.log(`${passed} passed, ${failed || Number(broken)} failed`);
  if (broken) Deno.exitCode = 1;
});
