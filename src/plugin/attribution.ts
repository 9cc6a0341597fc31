import { fileURLToPath } from "node:url";
import { explain, HyveError, type Location, problemsOf } from "../model/errors.ts";
import { isRecord } from "../model/objects.ts";
import type { Plugin, PluginHost } from "./mod.ts";

/** What the host calls, on what a plugin registers and on the plan that it returns. */
const CALLBACKS = [
  ...[
    "render",
    "plan",
    "apply",
    "remove",
    "planRemoval",
    "owns",
    "inputs",
    "newestVersion",
    "script",
  ],
  ...["status", "create", "delete", "auth", "scale", "describe"],
];

/** The same plugin, but whatever its own code throws after `setup` bears its name. */
export function attributed(plugin: Plugin): Plugin {
  const { api, name, setup } = plugin;
  if (typeof setup !== "function") return plugin; // The registry says what is wrong.

  // The host's own errors pass through a plugin as they are, since the engine tells them apart.
  const fail = (error: unknown): never => {
    throw error instanceof HyveError ? error : explain(`Plugin "${name}" failed`, located(error));
  };
  const guard = <T>(subject: T): T => {
    if (!isRecord(subject)) return subject;
    const guarded: Record<string, unknown> = { ...subject };
    for (const key of CALLBACKS) {
      const callback = subject[key];
      if (typeof callback !== "function") continue;
      const finish = (result: unknown): unknown =>
        key === "plan" ? guard(result) : key === "script" ? checkScript(result) : result;
      guarded[key] = (...args: unknown[]): unknown => {
        try {
          const result: unknown = callback.apply(subject, args);
          return result instanceof Promise ? result.then(finish).catch(fail) : finish(result);
        } catch (error) {
          return fail(error);
        }
      };
    }
    return guarded as T;
  };
  const guardedHost = (host: PluginHost): PluginHost => ({
    ...host,
    objectKind: (kind) => host.objectKind(guard(kind)),
    managedKind: (kind) => host.managedKind(guard(kind)),
    runner: (runner) => host.runner(guard(runner)),
    module: (module) => host.module(guard(module)),
  });
  return {
    api,
    name,
    async setup(host) {
      try {
        await plugin.setup(guardedHost(host));
      } catch (error) {
        throw located(error);
      }
    },
  };
}

/** Anything else would pass for a script without `text`, and the shell would be given the file. */
function checkScript(result: unknown): unknown {
  if (isRecord(result) && ["string", "undefined"].includes(typeof result.text)) return result;
  throw new Error(`A runner's script must return an object, such as { text: "…" }`);
}

/** No stack trace is shown, so a slip in a plugin's code gets the place where it happened. */
export function located(error: unknown): unknown {
  if (isRecord(error) && !(error instanceof Error)) {
    return new Error(typeof error.message === "string" ? error.message : Deno.inspect(error));
  }
  const slip = error instanceof TypeError || error instanceof ReferenceError;
  const [, url, line, column] = slip && error.stack?.match(/(file:\S+)\?load=\d+:(\d+):(\d+)/) ||
    [];
  if (!url) return error;
  const location: Location = { file: fileURLToPath(url), line: +line!, column: +column! };
  const [problem] = problemsOf(error);
  return new HyveError(problem.message, { ...problem, location });
}
