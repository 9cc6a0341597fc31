import { attempt, HyveError } from "../model/errors.ts";
import { isRecord } from "../model/objects.ts";
import type { Sources } from "../source/sources.ts";
import { attributed } from "./attribution.ts";
import type { Plugin } from "./mod.ts";
import type { Registry } from "./registry.ts";

/** Registers the `plugins` of hyve.yaml, in order. */
export async function loadPlugins(
  registry: Registry,
  names: readonly string[],
  sources: Pick<Sources, "plugin">,
): Promise<void> {
  // Standard output is for results: a plugin's `console.log` must not spoil `--json`.
  if (names.length > 0) console.log = console.info = console.debug = console.error;
  for (const name of names) {
    const plugin = await attempt(`Cannot load plugin ${name}`, async () => {
      const { importCurrent } = await import("./importer.ts");
      const { default: exported } = await importCurrent(await sources.plugin(name));
      // The registry checks the rest of its shape.
      if (isRecord(exported)) return attributed(exported as unknown as Plugin);
      throw new HyveError("Its default export is not an object", {
        hint: `Write "export default { api: 1, name, setup }", or start from "hyve plugin init".`,
      });
    });
    await registry.add(plugin, name);
  }
}
