/**
 * The runtime never forgets a module, so a long-lived Hyve would neither see an edited plugin nor
 * get back the memory of one that it imported again. So a plugin and the local files that it
 * imports get a new URL when, and only when, one of them has changed.
 */
import { registerHooks } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { runInNewContext } from "node:vm";
import { HyveError, problemsOf } from "../model/errors.ts";
import { sha256 } from "../model/hash.ts";
import { TimedOut } from "../system/process.ts";
import { located } from "./attribution.ts";
import { within } from "./calls.ts";
import type { Plugin } from "./mod.ts";

type Exports = Record<string, unknown>;

interface Imported {
  /** The digest of each of its files, by path. */
  files: Map<string, string>;
  exports: Promise<Exports>;
}

const imported = new Map<string, Imported>();
let loads = 0;

export function importCurrent(path: string): Promise<Exports> {
  const known = imported.get(path);
  if (known && [...known.files].every(([file, digest]) => digestOf(file) === digest)) {
    return known.exports;
  }
  const files = new Map([[path, digestOf(path)]]);
  const exports = importAnew(path, files);
  imported.set(path, { files, exports });
  exports.catch(() => imported.delete(path)); // The cause may lie outside its files.
  return exports;
}

/** The same plugin, but its `setup` fails if it waits or loops for too long. */
export function withSetupLimit(plugin: Plugin, timeoutMs: number, signal: AbortSignal): Plugin {
  if (typeof plugin.setup !== "function") return plugin; // The registry says what is wrong.
  // No timer can end a loop that never awaits, but node:vm can.
  const start = (setup: () => unknown): Promise<void> => {
    try {
      return runInNewContext("setup()", { setup }, { timeout: timeoutMs });
    } catch {
      throw new TimedOut("setup", timeoutMs); // Its own errors are rejections.
    }
  };
  return {
    ...plugin,
    setup: (host) =>
      within("setup", timeoutMs, signal, () => start(async () => await plugin.setup(host))),
  };
}

async function importAnew(path: string, files: Map<string, string>): Promise<Exports> {
  const mark = `?load=${++loads}`;
  const hooks = registerHooks({
    resolve(specifier, context, next) {
      const found = next(specifier, context);
      if (!context.parentURL?.endsWith(mark) || !/^\.{0,2}\/[^?#]*$/.test(specifier)) return found;
      const file = fileURLToPath(found.url);
      if (!files.has(file)) files.set(file, digestOf(file));
      return { ...found, url: found.url + mark };
    },
  });
  try {
    return await import(pathToFileURL(path).href + mark);
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    const text = stripVTControlCharacters(error.message).replaceAll(mark, "");
    const [message = "", ...rest] = text.replaceAll("file://", "").split("\n");
    const detail = rest.join("\n").replace(/^\n+/, "") || undefined;
    throw new HyveError(message, { ...problemsOf(located(error))[0], ...(detail && { detail }) });
  } finally {
    hooks.deregister();
  }
}

function digestOf(path: string): string {
  try {
    return sha256(Deno.readFileSync(path));
  } catch {
    return ""; // The import reports it.
  }
}
