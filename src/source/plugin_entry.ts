import { basename, join } from "node:path";
import { HyveError } from "../model/errors.ts";
import { hint, setting } from "../model/hints.ts";
import { exists, ifExists } from "../system/files.ts";
import type { GitSource } from "./address.ts";
import { PLUGIN_FILE } from "./targets.ts";

/** The entry files of a plugin that is named by its directory. */
const PLUGIN_ENTRIES = ["mod.ts", "mod.js", "index.ts", "index.js"];

/** The file to import, for a plugin that is named by that file or by its directory. */
export async function pluginEntry(path: string): Promise<string> {
  const info = await ifExists(Deno.stat(path));
  if (info?.isFile) return path;
  for (const name of PLUGIN_ENTRIES) if (await exists(join(path, name))) return join(path, name);
  throw new HyveError(
    info ? `The directory has none of ${PLUGIN_ENTRIES.join(", ")}` : "The file does not exist",
    { hint: hint`Correct ${setting("plugins")}. A local path starts from the repository's root.` },
  );
}

/** The same, in the verified directory of a git source. */
export function remotePluginEntry(directory: string, { path }: GitSource): Promise<string> {
  return pluginEntry(PLUGIN_FILE.test(path) ? join(directory, basename(path)) : directory);
}
