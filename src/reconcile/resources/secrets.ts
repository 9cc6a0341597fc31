import type { ResourceEntry } from "../../model/cluster.ts";
import type { Planner } from "../ports.ts";

/** Every script sees every variable, and may print one long before its entry is read. */
export function concealSecretVariables(
  entries: readonly ResourceEntry[],
  { registry, environment, reporter }: Pick<Planner, "registry" | "environment" | "reporter">,
): void {
  for (const { kind, spec } of entries) {
    try {
      for (const name of registry.kinds.get(kind)?.definition.secrets?.(spec) ?? []) {
        reporter.conceal(environment.variables[name] ?? "");
      }
    } catch {
      // An entry that is marked for deletion may have no usable spec.
    }
  }
}
