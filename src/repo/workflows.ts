import { join } from "node:path";
import { parseDocument } from "../input/document.ts";
import { suggest } from "../input/nearest.ts";
import { readText } from "../input/text.ts";
import type { HookEntry } from "../model/cluster.ts";
import { HyveError } from "../model/errors.ts";
import { type Workflow, workflowSchema } from "../model/workflow.ts";
import type { SourceFile } from "../plugin/mod.ts";
import { ifExists } from "../system/files.ts";
import type { Repository } from "./repository.ts";

const YAML_SUFFIX = /\.ya?ml$/;

/** A workflow of the repository by its file's name, or one in a source, which must be locked. */
export async function loadWorkflow(repository: Repository, entry: HookEntry): Promise<Workflow> {
  return parseWorkflow(repository, await readWorkflow(repository, entry));
}

export async function readWorkflow(repository: Repository, entry: HookEntry): Promise<SourceFile> {
  if ("source" in entry) return await repository.sources.workflow(entry);
  const origin = await findWorkflow(repository, entry.name);
  return { origin, text: await readText(join(repository.root, origin), origin) };
}

export function parseWorkflow({ reporter }: Repository, { text, origin }: SourceFile): Workflow {
  return parseDocument(text, origin, workflowSchema, (problem) => {
    reporter.emit({ type: "warning", ...problem });
  });
}

/** The path of each of the repository's workflows, from its root, by name. */
export async function workflowFiles({ root }: Repository): Promise<Map<string, string>> {
  const entries = await ifExists(Array.fromAsync(Deno.readDir(join(root, "workflows")))) ?? [];
  const files = entries.filter(({ isDirectory }) => !isDirectory).map(({ name }) => name)
    .filter((name) => YAML_SUFFIX.test(name) && !name.startsWith(".")).sort();
  const byName = new Map<string, string>();
  for (const file of files) {
    const name = file.replace(YAML_SUFFIX, "");
    if (!byName.has(name)) byName.set(name, `workflows/${file}`);
  }
  return byName;
}

/** A name is only ever looked up, so it cannot become a path. */
export async function findWorkflow(repository: Repository, name: string): Promise<string> {
  const files = await workflowFiles(repository);
  const file = files.get(name);
  if (file) return file;
  throw new HyveError(`There is no workflow ${JSON.stringify(name)} in workflows/`, {
    hint: suggest(name, [...files.keys()]) ?? `"hyve workflow create NAME" writes one.`,
  });
}
