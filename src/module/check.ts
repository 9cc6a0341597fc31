import { type Problem, problemsOf } from "../model/errors.ts";
import type { Operation } from "../plugin/mod.ts";
import type { ModuleFiles, Prepared } from "./module_files.ts";

export const OPERATIONS: readonly Operation[] = [
  "status",
  "create",
  "delete",
  "auth",
  "scale",
  "describe",
];

export interface ModuleReport {
  errors: Problem[];
  warnings: Problem[];
}

/** Reads each operation as a run would, and runs none. `further` may find more fault with one. */
export async function checkOperations(
  files: ModuleFiles,
  further?: (operation: Operation, script: Prepared) => Promise<void>,
): Promise<ModuleReport> {
  const report: ModuleReport = { errors: [], warnings: [...files.warnings] };
  for (const operation of OPERATIONS) {
    try {
      const script = await files.prepare(operation, (problem) => report.warnings.push(problem));
      if (script) await further?.(operation, script);
    } catch (error) {
      report.errors.push(...problemsOf(error));
    }
  }
  return report;
}
