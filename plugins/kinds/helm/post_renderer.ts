// Lets this process edit the objects between Helm's rendering and its writing.
import { existsSync } from "node:fs";
import { mkdir, open, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommandResult, Context } from "../../../src/plugin/mod.ts";
import type { Environment } from "./command.ts";

const NAME = "hyve";

/**
 * Sends the rendering to `in`, and gives what comes from `out`, which is empty if we failed. Both
 * are named pipes, so that no Secret is written to disk.
 */
const SCRIPT = `#!/bin/sh
set -e
cd "\${0%/*}"
[ -p in ] || mkfifo in out
: >waiting
cat >in
reply=$(cat out && echo .)
[ "$reply" != . ]
printf %s "\${reply%.}"
`;

/** Helm 4 takes only a plugin. */
const PLUGIN = {
  apiVersion: "v1",
  name: NAME,
  version: "1.0.0",
  type: "postrenderer/v1",
  runtime: "subprocess",
  runtimeConfig: { platformCommand: [{ command: "${HELM_PLUGIN_DIR}/edit" }] },
};

export async function withPostRenderer(
  { major, edit }: { major: number; edit(manifest: string): string },
  ctx: Context,
  run: (flag: string, env: Environment) => Promise<CommandResult>,
): Promise<CommandResult> {
  const plugins = await ctx.temporaryDirectory();
  const file = (name: string): string => join(plugins, NAME, name);
  await mkdir(file(""));
  await writeFile(file("edit"), SCRIPT, { mode: 0o700 });
  await writeFile(file("plugin.yaml"), JSON.stringify(PLUGIN));

  let running = true;
  const answer = async (): Promise<void> => {
    for (; running; await sleep(25)) {
      if (!existsSync(file("waiting"))) continue;
      let edited = "";
      try {
        await rm(file("waiting"));
        edited = `${edit(await readFile(file("in"), "utf8"))}\n`;
      } finally {
        await writeFile(file("out"), edited);
      }
    }
  };
  const helm = major < 4
    ? run(`--post-renderer=${file("edit")}`, {})
    : run(`--post-renderer=${NAME}`, { HELM_PLUGINS: plugins });
  let answering = true;
  const both = [helm, answer().finally(() => answering = false)] as const;
  const settled = Promise.allSettled(both);
  await Promise.allSettled([helm]);
  running = false;
  // If Helm was killed, `answer` may be waiting for the other end of a pipe.
  for (; answering; await sleep(5)) {
    for (const name of ["in", "out"]) {
      await open(file(name), "r+").then((it) => it.close(), () => {});
    }
  }
  await settled;
  return (await Promise.all(both))[0];
}
