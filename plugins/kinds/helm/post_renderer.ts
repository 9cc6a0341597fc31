// Lets this process edit the objects between Helm's rendering and its writing.
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommandResult, Writer } from "../../../src/plugin/mod.ts";
import type { Environment } from "./command.ts";

const NAME = "hyve";

/** Leaves the rendering in `in`, and waits for `out`. An empty `out` means that we failed. */
const SCRIPT = `#!/bin/sh
set -e
cd "\${0%/*}"
cat >partial
mv partial in
until [ -e out ]; do [ -e "$0" ]; sleep 0.05; done
mv out sent
[ -s sent ]
cat sent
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
  writer: Writer,
  run: (flag: string, env: Environment) => Promise<CommandResult>,
): Promise<CommandResult> {
  const plugins = await writer.temporaryDirectory();
  const file = (name: string): string => join(plugins, NAME, name);
  await mkdir(file(""));
  await writeFile(file("edit"), SCRIPT, { mode: 0o700 });
  await writeFile(file("plugin.yaml"), JSON.stringify(PLUGIN));

  let running = true;
  const answer = async (): Promise<void> => {
    for (; running; await sleep(25)) {
      if (!existsSync(file("in"))) continue;
      let edited = "";
      try {
        await rename(file("in"), file("received"));
        edited = `${edit(await readFile(file("received"), "utf8"))}\n`;
      } finally {
        await writeFile(file("reply"), edited);
        await rename(file("reply"), file("out"));
      }
    }
  };
  const helm = major < 4
    ? run(`--post-renderer=${file("edit")}`, {})
    : run(`--post-renderer=${NAME}`, { HELM_PLUGINS: plugins });
  const both = [helm.finally(() => running = false), answer()] as const;
  await Promise.allSettled(both);
  return (await Promise.all(both))[0];
}
