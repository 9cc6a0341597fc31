// What `hyve module info` and `hyve module validate` say. Nothing of a module is run.
import { join } from "node:path";
import type { DriverReference } from "../../model/cluster.ts";
import { HyveError, type Problem } from "../../model/errors.ts";
import { type ModuleManifest, moduleSchema } from "../../model/module.ts";
import { checkOperations, type ModuleReport, OPERATIONS } from "../../module/check.ts";
import { ModuleFiles, type Prepared } from "../../module/module_files.ts";
import type { Operation } from "../../plugin/mod.ts";
import { moduleTarget, NO_PINS } from "../../source/targets.ts";
import { runProcess } from "../../system/process.ts";
import { findProgram } from "../../system/programs.ts";
import { lockedVersion } from "./modules.ts";
import type { Repository } from "../repository.ts";

/** What follows such a line is for another shell to parse. */
const HANDS_ITSELF_OVER = /\bexec\b.*\$\{?0\b/;

export interface InspectedModule {
  /** With its version, for a git module. */
  source: string;
  manifest: ModuleManifest;
  operations: Operation[];
  /** Absent for a module in TypeScript. */
  files?: ModuleFiles;
}

/** A git module that is not locked is fetched as it is now, so that it can be read first. */
export async function inspectModule(
  repository: Repository,
  driver: DriverReference,
): Promise<InspectedModule> {
  if (driver.source.startsWith("plugin:")) return inspectPlugin(repository, driver.source);
  const { source, directory } = await locateModule(repository, driver);
  const files = await ModuleFiles.open(directory, source, repository.registry);
  const operations = OPERATIONS.filter((operation) => files.fileOf(operation));
  return { source, manifest: files.manifest, operations, files };
}

export async function checkModule(
  repository: Repository,
  { source, manifest, operations, files }: InspectedModule,
): Promise<ModuleReport> {
  const { errors, warnings }: ModuleReport = files
    ? await checkOperations(files, (...script) => checkSyntax(repository, files, ...script))
    : { errors: [], warnings: [] };
  const lacks = (operation: Operation, why: string): Problem[] =>
    operations.includes(operation) ? [] : [{
      message: `The module "${source}" has no ${operation}, ${why}`,
      hint: files && `Add ${operation}.sh or ${operation}.yaml.`,
    }];
  if (manifest.metadata.type === "authOnly") {
    errors.push(...lacks("auth", "which an authOnly module needs"));
  } else if (operations.length === 0) {
    errors.push(...lacks("status", "nor any other operation"));
  } else {
    warnings.push(
      ...lacks("status", "so no cluster can be reconciled with it"),
      ...lacks("create", "so it can only adopt clusters"),
      ...lacks("delete", "so its clusters cannot be deleted"),
    );
  }
  for (const { name } of manifest.spec.requirements.tools) {
    if (findProgram(name, repository.variables)) continue;
    warnings.push({ message: `The module needs ${name}, which is not on this machine's PATH` });
  }
  return { errors, warnings };
}

async function checkSyntax(
  { variables, config, signal }: Repository,
  files: ModuleFiles,
  operation: Operation,
  { body }: Prepared,
): Promise<void> {
  const stdin = "text" in body
    ? body.text
    : await Deno.readTextFile(join(files.directory, body.file));
  if ("file" in body && HANDS_ITSELF_OVER.test(stdin)) return;
  const limits = { timeoutMs: config.timeouts.query, signal };
  const { code, stderr } = await runProcess(["/bin/sh", "-n"], {
    env: variables,
    stdin,
    ...limits,
  });
  if (code === 0) return;
  throw new HyveError(`/bin/sh cannot parse the script of ${files.fileOf(operation)}`, {
    detail: stderr.trim(),
    hint: "Every operation runs under /bin/sh, whatever its #! line says.",
  });
}

async function locateModule(
  repository: Repository,
  driver: DriverReference,
): Promise<{ source: string; directory: string }> {
  const { sources } = repository;
  const typed = moduleTarget(driver);
  if (!typed) return { source: driver.source, directory: await sources.module(driver) };
  const locked = await lockedVersion(repository, typed);
  if (locked) {
    return { source: locked.key, directory: await sources.module({ source: locked.key }) };
  }
  return { source: typed.key, directory: await sources.module(driver, NO_PINS) };
}

function inspectPlugin({ registry }: Repository, source: string): InspectedModule {
  const module = registry.modules.get(source.slice("plugin:".length))?.definition;
  if (!module) {
    throw new HyveError(`No plugin supplies the module "${source}"`, {
      hint: `"hyve plugin list" shows the modules that plugins supply.`,
    });
  }
  const metadata = { name: module.name, ...(!module.create && { type: "authOnly" }) };
  const operations = OPERATIONS.filter((operation) => module[operation]);
  return { source, manifest: moduleSchema.parse({ metadata }), operations };
}
