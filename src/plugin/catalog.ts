import type { Registry } from "./registry.ts";

/** A loaded plugin and what it registered. */
export interface PluginSummary {
  name: string;
  /** As hyve.yaml names it, or `built-in`. */
  source: string;
  kinds: string[];
  runners: string[];
  modules: string[];
}

export function summarizePlugins(registry: Registry): PluginSummary[] {
  return [...registry.plugins].map(([name, source]) => {
    const owned = (table: ReadonlyMap<string, { plugin: string }>): string[] =>
      [...table].filter(([, { plugin }]) => plugin === name).map(([key]) => key);
    const { kinds, runners, modules } = registry;
    return { name, source, kinds: owned(kinds), runners: owned(runners), modules: owned(modules) };
  });
}
