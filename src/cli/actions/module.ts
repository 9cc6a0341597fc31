import { relative, resolve } from "node:path";
import type { DriverReference } from "../../model/cluster.ts";
import { HyveError, problemsOf } from "../../model/errors.ts";
import { checkModule, type InspectedModule, inspectModule } from "../../repo/modules/inspection.ts";
import { initModule } from "../../repo/authoring/module_starter.ts";
import { findModuleUses, listModules, lockedVersion, usersOf } from "../../repo/modules/modules.ts";
import type { Repository } from "../../repo/repository.ts";
import { isDirectory } from "../../repo/root.ts";
import { isLocal } from "../../source/address.ts";
import { moduleTarget } from "../../source/targets.ts";
import { type Cli, table } from "../cli.ts";
import { lockEach, lockSources } from "./locking.ts";
import { repositoryOrHere } from "./repository_or_here.ts";

/** Locking must work while a plugin is broken, or is itself not locked. */
const WITHOUT_PLUGINS = { skipPlugins: true };

export async function init(cli: Cli, name: string, authOnly: boolean): Promise<void> {
  const { root } = await repositoryOrHere(cli, WITHOUT_PLUGINS);
  const module = await initModule(root, name, authOnly);
  const lines = [`Wrote in ${root}:`, ...module.files.map((file) => `  ${file}`), ""];
  lines.push("Use it in a cluster or template:", "  driver:", `    source: ${module.source}`);
  cli.print(module, lines.join("\n"));
}

export async function add(cli: Cli, driver: DriverReference): Promise<void> {
  const repository = await cli.repository(WITHOUT_PLUGINS);
  const target = moduleTarget(driver);
  if (!target) return await needsNoLock(cli, repository, driver);
  if ((await lockEach(cli, repository, "install", [target])).length === 0) return;
  // The likeliest mistake is a wrong directory, which would otherwise show only at a reconcile.
  await inspectModule(repository, { source: target.key }).catch((error: unknown) => {
    repository.reporter.emit({ type: "warning", ...problemsOf(error)[0] });
  });
}

export async function update(cli: Cli, source?: string, version?: string): Promise<void> {
  if (source === undefined) return await lockSources(cli, "modules", "update");
  const typed = moduleTarget({ source, version });
  if (!typed) return await needsNoLock(cli, await cli.repository(WITHOUT_PLUGINS), { source });
  await lockSources(cli, "modules", "update", [typed.source.version ? typed.key : source]);
}

export async function remove(cli: Cli, driver: DriverReference): Promise<void> {
  const repository = await cli.repository(WITHOUT_PLUGINS);
  const typed = moduleTarget(driver);
  const target = typed && await lockedVersion(repository, typed);
  // The Go program also locked local modules.
  const key = target?.key ?? [driver.source, driver.version].filter(Boolean).join("@");
  if (!await (await repository.sources.locking()).remove("modules", key)) {
    throw new HyveError(`${key} is not in hyve.lock`, {
      hint: `"hyve module list" shows what is.`,
    });
  }
  cli.print({ key }, `Removed ${key} from hyve.lock`);
  const users = target ? usersOf((await findModuleUses(repository)).uses, target) : [];
  if (users.length === 0) return;
  const message = `It is still used by ${users.join(", ")}`;
  repository.reporter.emit({
    type: "warning",
    message,
    hint: `"hyve module install" locks it again.`,
  });
}

export async function list(cli: Cli): Promise<void> {
  const modules = await listModules(await cli.repository(WITHOUT_PLUGINS));
  const rows = modules.map(({ source, version = "-", state, ref, sha256, usedBy }) => [
    source,
    version,
    ref ? `locked at ${ref}` : state,
    sha256?.replace(/^sha256:/, "").slice(0, 12) ?? "-",
    usedBy.length > 2 ? `${usedBy[0]} and ${usedBy.length - 1} more` : usedBy.join(", ") || "-",
  ]);
  const heading = ["SOURCE", "VERSION", "STATE", "SHA256", "USED BY"];
  const none = `No modules. "hyve module init NAME" writes one.`;
  cli.print(modules, rows.length > 0 ? table([heading, ...rows]) : none);
}

export async function info(cli: Cli, driver: DriverReference): Promise<void> {
  const module = await inspect(cli, await repositoryOrHere(cli), driver);
  const { source, manifest: { metadata, spec }, operations, files } = module;
  cli.print({ source, directory: files?.directory, operations, metadata, spec }, describe(module));
}

export async function validate(cli: Cli, driver: DriverReference): Promise<void> {
  const repository = await repositoryOrHere(cli);
  const { errors, warnings } = await inspect(cli, repository, driver).then(
    (module) => checkModule(repository, module),
    (error: unknown) => ({ errors: problemsOf(error), warnings: [] }),
  );
  for (const problem of warnings) repository.reporter.emit({ type: "warning", ...problem });
  for (const problem of errors) repository.reporter.emit({ type: "error", ...problem });
  const valid = errors.length === 0;
  if (!valid && !cli.signal.aborted) cli.exitCode = 1;
  cli.print(
    { source: driver.source, valid, errors, warnings },
    valid ? `${driver.source} is valid` : "",
  );
}

/** A typed path counts from the caller's directory if it exists there; a name, from modules/. */
async function inspect(
  cli: Cli,
  repository: Repository,
  driver: DriverReference,
): Promise<InspectedModule> {
  const { root } = repository;
  const own = isLocal(driver.source) ? [] : [resolve(root, "modules", driver.source)];
  for (const path of [resolve(cli.cwd, driver.source), ...own]) {
    if (driver.source.includes("//") || !await isDirectory(path)) continue;
    const inside = relative(root, path);
    return await inspectModule(repository, { source: isLocal(inside) ? path : `./${inside}` });
  }
  return await inspectModule(repository, driver);
}

async function needsNoLock(
  cli: Cli,
  { sources }: Repository,
  driver: DriverReference,
): Promise<void> {
  if (isLocal(driver.source)) await sources.module(driver);
  cli.print([], `${driver.source} is not a git source, so it needs no lock.`);
}

function describe({ source, manifest: { metadata, spec }, operations }: InspectedModule): string {
  const { tools, env, mgmtCluster } = spec.requirements;
  const facts = Object.entries({
    Name: metadata.name,
    Source: source,
    Version: metadata.version,
    Description: metadata.description?.trim(),
    Type: metadata.type,
    Author: metadata.author,
    License: metadata.license,
    Tags: metadata.tags?.join(", "),
    Operations: operations.join(", "),
    "Runner image": spec.runner?.image,
    "Management cluster": mgmtCluster,
  }).flatMap(([label, value]) => value ? [[`${label}:`, value]] : []);
  const params = spec.params.map(({ name, required, choices, description = "", ...param }) => [
    name,
    required ? "yes" : "no",
    param.default ?? "-",
    choices?.join(", ") ?? "-",
    description.trim(),
  ]);
  const needs = [
    ...tools.map((tool) => [tool.name, `tool ${tool.version ?? ""}`, tool.description ?? ""]),
    ...env.map((variable) => [variable.name, "variable", variable.description ?? ""]),
  ];
  return [
    table(facts),
    params.length > 0 &&
    table([["PARAM", "REQUIRED", "DEFAULT", "CHOICES", "DESCRIPTION"], ...params]),
    needs.length > 0 && table([["REQUIRES", "KIND", "DESCRIPTION"], ...needs]),
  ].filter(Boolean).join("\n\n");
}
