import { type Problem, problemsOf } from "../model/errors.ts";
import type { ModuleManifest } from "../model/module.ts";
import type { Operation } from "../plugin/mod.ts";
import type { Registry } from "../plugin/registry.ts";
import { ModuleFiles } from "./module_files.ts";

const OPERATIONS = ["status", "create", "delete", "auth", "scale", "describe"] as const;

export interface ModuleReport {
  manifest: ModuleManifest;
  /** The name of each operation's file. */
  operations: Partial<Record<Operation, string>>;
  errors: Problem[];
  warnings: Problem[];
}

/** Reads a module as a run would, and runs nothing. Rejects only if its manifest is unusable. */
export async function checkModule(
  directory: string,
  source: string,
  registry: Registry,
): Promise<ModuleReport> {
  const files = await ModuleFiles.open(directory, source, registry);
  const { manifest, warnings } = files;
  const report: ModuleReport = { manifest, operations: {}, errors: [], warnings: [...warnings] };
  for (const operation of OPERATIONS.filter((operation) => files.fileOf(operation))) {
    report.operations[operation] = files.fileOf(operation);
    await files.prepare(operation, (problem) => report.warnings.push(problem))
      .catch((error: unknown) => report.errors.push(...problemsOf(error)));
  }
  return report;
}
