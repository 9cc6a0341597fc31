import { join } from "node:path";
import { formatYaml } from "../../input/yaml/format.ts";
import type { Variables } from "../../model/config.ts";
import { formatDuration } from "../../model/duration.ts";
import { HyveError, type Problem, problemsOf } from "../../model/errors.ts";
import { checkName } from "../../model/names.ts";
import type { Workflow } from "../../model/workflow.ts";
import type { SourceFile } from "../../plugin/mod.ts";
import { openQuery, runWorkflowForUser } from "../../reconcile/query.ts";
import { namedCluster } from "../../reconcile/snapshot.ts";
import { localEngine } from "../../repo/engine.ts";
import { hookUses } from "../../repo/modules/hook_uses.ts";
import type { Repository } from "../../repo/repository.ts";
import { findWorkflow, parseWorkflow, readWorkflow, workflowFiles } from "../../repo/workflows.ts";
import { isLocal } from "../../source/address.ts";
import { workflowTarget } from "../../source/targets.ts";
import { removeDurably, writeAtomically } from "../../system/files.ts";
import { type Cli, table } from "../cli.ts";
import { jsonListener } from "../output.ts";

export async function create(cli: Cli, name: string, description?: string): Promise<void> {
  checkName("workflow", name);
  const repository = await cli.repository({ skipPlugins: true });
  const existing = (await workflowFiles(repository)).get(name);
  if (existing) {
    throw new HyveError(`${existing} already exists`, {
      hint: "Choose another name, or edit that file.",
    });
  }
  const steps = [{ name: "greet", run: `echo "Hello from $WORKFLOW_NAME"` }];
  const starter = {
    apiVersion: "hyve.io/v1alpha1",
    kind: "Workflow",
    metadata: { name },
    spec: { description, jobs: [{ name: "main", steps }] },
  };
  const file = `workflows/${name}.yaml`;
  await writeAtomically(join(repository.root, file), formatYaml(starter));
  cli.print({ name, file }, `Wrote ${file}. Try it with: hyve workflow run ${name}`);
}

export async function list(cli: Cli): Promise<void> {
  const repository = await cli.repository({ skipPlugins: true });
  const rows: { name: string; source: string; description: string }[] = [];
  for (const [name, source] of await workflowFiles(repository)) {
    const description = await load(repository, name).then(descriptionOf, (error: unknown) => {
      repository.reporter.emit({ type: "warning", ...problemsOf(error)[0] });
      return "";
    });
    rows.push({ name, source, description });
  }
  for (const { name, key } of await (await repository.sources.locking()).list("workflows")) {
    rows.push({ name: name ?? "", source: key.replace(/@$/, ""), description: "" });
  }
  const cells = rows.map((row) => [row.name, row.source, row.description.split("\n")[0]!]);
  const none = `There are no workflows. "hyve workflow create NAME" writes one.`;
  cli.print(rows, rows.length > 0 ? table([["NAME", "SOURCE", "DESCRIPTION"], ...cells]) : none);
}

export async function show(cli: Cli, reference: string): Promise<void> {
  const repository = await cli.repository({ skipPlugins: true });
  const file = await read(repository, reference);
  cli.print(parseWorkflow(repository, file), file.text);
}

export async function validate(cli: Cli, references: string[]): Promise<void> {
  const repository = await cli.repository({ skipPlugins: true });
  const names = references.length > 0 ? references : [...(await workflowFiles(repository)).keys()];
  const results: { name: string; valid: boolean; problems: readonly Problem[] }[] = [];
  for (const name of names) {
    const problems = await load(repository, name).then(() => [], problemsOf);
    for (const problem of problems) repository.reporter.emit({ type: "error", ...problem });
    results.push({ name, valid: problems.length === 0, problems });
  }
  const lines = results.map(({ name, valid }) => `Workflow ${name} is ${valid ? "" : "not "}valid`);
  cli.print(results, lines.join("\n") || "There are no workflows.");
  if (results.some(({ valid }) => !valid)) cli.exitCode = 1;
}

export async function remove(cli: Cli, name: string, force: boolean): Promise<void> {
  const repository = await cli.repository();
  const file = await findWorkflow(repository, name);
  const { uses } = await hookUses(repository);
  const users = uses.filter(({ entry }) => "name" in entry && entry.name === name);
  if (users.length > 0 && !force) {
    const origins = [...new Set(users.map(({ origin }) => origin))].join(", ");
    throw new HyveError(`Workflow "${name}" is a hook in ${origins}`, {
      hint: "Take it out there first, or pass --force.",
    });
  }
  await removeDurably(join(repository.root, file));
  cli.print({ name, file }, `Removed ${file}`);
}

/** With `--json` it prints events, as `reconcile` does, so that outputs are redacted too. */
export async function run(
  cli: Cli,
  reference: string,
  flags: { cluster?: string; set: Variables },
): Promise<void> {
  const { emit } = await cli.reporter(...cli.flags().json ? [jsonListener] : []);
  const repository = await cli.repository();
  const workflow = await load(repository, reference);
  const query = await openQuery(localEngine(repository, { dryRun: false }));
  const cluster = flags.cluster === undefined
    ? undefined
    : namedCluster(query.snapshot, flags.cluster);
  const start = performance.now();
  const outputs = await runWorkflowForUser(query, workflow, { cluster, inputs: flags.set });
  for (const [key, value] of Object.entries(outputs)) {
    emit({ type: "notice", message: `${key}=${value}` });
  }
  const took = formatDuration(performance.now() - start);
  emit({ type: "notice", message: `Finished workflow ${workflow.metadata.name} in ${took}` });
}

async function load(repository: Repository, reference: string): Promise<Workflow> {
  return parseWorkflow(repository, await read(repository, reference));
}

/** A name is a file in workflows/, else a locked workflow. Anything with a slash is a source. */
async function read(repository: Repository, reference: string): Promise<SourceFile> {
  const { sources, reporter } = repository;
  if (/^workflows\//.test(reference)) return await sources.file(`./${reference}`);
  if (isLocal(reference)) return await sources.file(reference);
  if ((await workflowFiles(repository)).has(reference)) {
    return await readWorkflow(repository, { name: reference });
  }
  const locking = await sources.locking();
  const locked = await locking.list("workflows");
  if (reference.includes("/")) {
    const { key } = workflowTarget({ source: reference })!;
    if (locked.some((entry) => entry.key === key)) return await sources.workflow({ source: key });
    const file = await sources.file(reference);
    reporter.emit({
      type: "warning",
      message: `${reference} is not in hyve.lock, so not verified`,
    });
    return file;
  }
  const keys = locked.filter(({ name }) => name === reference).map(({ key }) => key);
  if (keys.length > 1) {
    throw new HyveError(`Several locked workflows are named "${reference}"`, {
      hint: `Give one of their sources: ${keys.join(", ")}.`,
    });
  }
  return await readWorkflow(repository, keys[0] ? { source: keys[0] } : { name: reference });
}

function descriptionOf({ metadata, spec }: Workflow): string {
  return spec.description ?? metadata.description ?? "";
}
