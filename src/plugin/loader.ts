import type { Config } from "../model/config.ts";
import { attempt, HyveError } from "../model/errors.ts";
import { isRecord } from "../model/objects.ts";
import type { Sources } from "../source/sources.ts";
import { attributed } from "./attribution.ts";
import { within } from "./calls.ts";
import { redirectConsole } from "./console.ts";
import type { Plugin } from "./mod.ts";
import type { Registry } from "./registry.ts";

interface PluginOrigin {
  sources: Pick<Sources, "plugin">;
  config: Pick<Config, "timeouts">;
  signal: AbortSignal;
}

/** Registers the `plugins` of hyve.yaml, in order. */
export async function loadPlugins(
  registry: Registry,
  names: readonly string[],
  { sources, config, signal }: PluginOrigin,
): Promise<void> {
  if (names.length > 0) redirectConsole();
  const timeoutMs = config.timeouts.plugin;
  for (const name of names) {
    const plugin = await attempt(`Cannot load plugin ${name}`, async () => {
      const { importCurrent, withSetupLimit } = await import("./importer.ts");
      const path = await sources.plugin(name);
      const { default: exported } = await within(
        "its import",
        timeoutMs,
        signal,
        () => importCurrent(path),
      );
      if (!isRecord(exported)) {
        throw new HyveError("Its default export is not an object", {
          hint: `Write "export default { api: 1, name, setup }", or start from "hyve plugin init".`,
        });
      }
      // The registry checks the rest of its shape.
      return withSetupLimit(attributed(exported as unknown as Plugin), timeoutMs, signal);
    });
    await registry.add(plugin, name);
  }
}
