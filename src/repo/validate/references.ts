import type { Path } from "../../input/conform.ts";
import type { Document } from "../../input/document.ts";
import { nearest, suggest } from "../../input/nearest.ts";
import { type HookEntry, HOOKS } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import type { ModuleManifest } from "../../model/module.ts";
import { isName } from "../../model/names.ts";
import { checkOperations } from "../../module/check.ts";
import { ModuleFiles } from "../../module/module_files.ts";
import { moduleTarget, workflowTarget } from "../../source/targets.ts";
import type { Repository } from "../repository.ts";
import { loadWorkflow } from "../workflows.ts";
import type { Findings } from "./findings.ts";
import type { Owner } from "./resources.ts";

// These read the document as written, so that a fault elsewhere in it hides none of theirs.

const PLUGIN_PREFIX = "plugin:";

/** Gives the module's manifest, if it can be read offline. */
export async function checkDriver(
  repository: Repository,
  owner: Owner,
  findings: Findings,
): Promise<ModuleManifest | undefined> {
  const { document } = owner;
  const path = ["spec", "driver", "source"];
  const source = document.text(path);
  const version = textAt(document, ["spec", "driver", "version"]);
  // The schema has already refused what looks like a flag.
  if (!source || source.startsWith("-") || version?.startsWith("-")) return undefined;
  const manifest = await findings.attempt(document.locate(path), async () => {
    if (source.startsWith(PLUGIN_PREFIX)) return checkPluginModule(repository, source);
    const target = moduleTarget({ source, version });
    const directory = target
      ? await (await repository.sources.locking()).cached(target)
      : await repository.sources.module({ source });
    return directory ? await checkModuleFiles(repository, directory, source, findings) : undefined;
  });
  if (manifest) checkParams(owner, manifest, findings);
  return manifest;
}

export async function checkModuleFiles(
  { registry }: Repository,
  directory: string,
  source: string,
  findings: Findings,
): Promise<ModuleManifest> {
  const files = await ModuleFiles.open(directory, source, registry);
  const { errors, warnings } = await checkOperations(files);
  findings.add("error", ...errors);
  findings.add("warning", ...warnings);
  return files.manifest;
}

export async function checkHooks(
  repository: Repository,
  { document }: Owner,
  findings: Findings,
): Promise<void> {
  for (const hook of [...HOOKS, "onDestroy"]) {
    for (const path of document.items(["spec", "workflows", hook])) {
      const entry = hookAt(document, path);
      if (entry) await findings.attempt(document.locate(path), () => checkHook(repository, entry));
    }
  }
}

export function textAt(document: Document, path: Path): string | undefined {
  return document.has(path) ? document.text(path) : undefined;
}

function checkPluginModule({ registry }: Repository, source: string): undefined {
  const known = [...registry.modules.keys()].map((name) => PLUGIN_PREFIX + name);
  if (known.includes(source)) return;
  throw new HyveError(`No plugin supplies the module "${source}"`, {
    hint: suggest(source, known),
  });
}

/** Only warnings: a module's params are documentation, and its scripts have the last word. */
function checkParams(
  { noun, document }: Owner,
  { spec: { params } }: ModuleManifest,
  findings: Findings,
): void {
  const keys = document.keys(["spec", "params"]);
  const warn = (path: Path, message: string, hint?: string): void =>
    findings.add("warning", { message, hint, location: document.locate(path) });
  // What a template leaves out may come from --set.
  const complete = noun === "cluster" || document.text(["spec", "lockParams"]) === "true";
  for (const { name, required, choices = [] } of params) {
    const key = keys.find((key) => key.toUpperCase() === name.toUpperCase());
    const value = key && document.text(["spec", "params", key]);
    if (!value && required && complete) {
      const typed = key ? undefined : nearest(name, keys);
      const hint = typed ? `Rename "${typed}".` : "Add it to spec.params.";
      warn(["spec", "params", key ?? typed ?? name], `The module requires param "${name}"`, hint);
    } else if (value && choices.length > 0 && !choices.includes(value)) {
      const message = `Param "${key}" is "${value}", which is not one of the module's choices`;
      warn(["spec", "params", key], message, suggest(value, choices));
    }
  }
}

function hookAt(document: Document, path: Path): HookEntry | undefined {
  const source = textAt(document, [...path, "source"]);
  if (source) return { source, path: textAt(document, [...path, "path"]) };
  const name = document.text(path) ?? document.text([...path, "name"]);
  return name && isName(name) ? { name } : undefined;
}

async function checkHook(repository: Repository, entry: HookEntry): Promise<void> {
  const target = "source" in entry && workflowTarget(entry);
  if (target && !await (await repository.sources.locking()).cached(target)) return;
  const { metadata, spec } = await loadWorkflow(repository, entry);
  if (spec.runtime !== "client") return;
  throw new HyveError(`Workflow "${metadata.name}" has "runtime: client", so it cannot be a hook`, {
    hint: 'Remove its runtime, or run it with "hyve workflow run".',
  });
}
