// deno task demo: a whole cycle on a throwaway cluster. All that it writes is in one temporary
// directory, which is also the HOME of every command.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { styleText } from "node:util";
import { linkSource } from "./build.ts";
import { installProductTools } from "./dev_tools.ts";
import {
  deleteLocalCluster,
  denoDirectory,
  PROJECT,
  run,
  scratchDirectory,
  task,
} from "./project.ts";

/** Each step is a heading, then commands as a user would type them. */
const STEPS = [
  ["Start a repository", "hyve init"],
  [
    "Declare a manifest, a chart and a Secret",
    'cp -R "$DEMO_FILES"/. .',
    "echo DATABASE_PASSWORD=correct-horse >.env",
    "cat clusters/dev.yaml",
  ],
  ["Create the cluster and apply them", "hyve reconcile"],
  [
    "Someone edits all three by hand",
    "hyve cluster auth dev",
    `kubectl patch configmap hyve-hello --patch '{"data": {"greeting": "Edited"}}'`,
    "kubectl scale deployment web --replicas 5",
    `kubectl patch secret database --patch '{"stringData": {"DATABASE_PASSWORD": "guess"}}'`,
  ],
  ["See the drift", "hyve diff"],
  ["Repair it", "hyve reconcile"],
  ["With nothing to do, a run writes nothing", "hyve reconcile"],
  ["Delete the cluster", "hyve cluster delete dev --yes"],
] as const;

await task(async () => {
  const tools = await installProductTools();
  const started = performance.now();
  await using scratch = await scratchDirectory();
  const [home, cwd] = [join(scratch.path, "home"), join(scratch.path, "repository")];
  await Promise.all([Deno.mkdir(home), Deno.mkdir(cwd), linkSource(scratch.path)]);
  const passed = Object.entries(Deno.env.toObject())
    .filter(([name]) => /^(TERM|NO_COLOR|LANG|TMPDIR|(DY)?LD_\w+)$/.test(name));
  const env = {
    ...Object.fromEntries(passed),
    PATH: [`${scratch.path}/bin`, `${tools}/bin`, Deno.env.get("PATH")].join(":"),
    HOME: home,
    DENO_DIR: await denoDirectory(),
    DEMO_FILES: join(PROJECT, "fixtures/demo"),
  };

  // Outlive the running command, to clean up after it.
  let interrupted = false;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    Deno.addSignalListener(signal, () => interrupted = true);
  }
  try {
    for (const [heading, ...commands] of STEPS) {
      console.log(styleText("bold", `\n# ${heading}`));
      for (const command of commands) {
        if (interrupted) throw new Error("Interrupted");
        console.log(styleText("cyan", `$ ${command}`));
        await run("/bin/sh", ["-c", command], { cwd, env, clearEnv: true, stdin: "null" });
      }
    }
  } finally {
    const planes = join(home, ".hyve/local");
    for (const { name } of existsSync(planes) ? Deno.readDirSync(planes) : []) {
      await deleteLocalCluster("dev", join(planes, name));
    }
  }
  const seconds = ((performance.now() - started) / 1000).toFixed(0);
  console.log(`\nDone in ${seconds} s, with nothing left behind. Start your own with: hyve init`);
});
