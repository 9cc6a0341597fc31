import { HyveError, InputError, type Problem, problemsOf } from "../model/errors.ts";
import type { DefinitionSet } from "./ports.ts";
import { recordedDefinition } from "./record.ts";
import type { Run } from "./run.ts";
import { parseSelector } from "../model/selector.ts";
import type { Site } from "./site.ts";

export interface Selection {
  sites: Site[];
  /** What fails without a cycle: broken definitions, and orphans that may not be deleted. */
  refused: DefinitionSet["broken"];
  warnings: DefinitionSet["warnings"];
}

/** The clusters that a run is about. */
export async function select(run: Run): Promise<Selection> {
  const { names = [], selector, except = [] } = run.options;
  const { clusters, broken, warnings } = run.definitions;
  const matches = selector === undefined ? () => true : parseSelector(selector);
  const isNamed = (name: string | undefined): boolean =>
    !except.includes(name ?? "") && (names.length === 0 || names.includes(name ?? ""));
  refuseUnknownNames(run);

  const chosen = clusters.filter(({ name, labels }) => isNamed(name) && matches(labels));
  const selection: Selection = {
    sites: chosen.map((cluster) => run.site(cluster)),
    // A broken definition's labels are unknown, so no selector rules it out.
    refused: broken.filter(({ name }) => isNamed(name)),
    warnings: warnings.filter(({ cluster }) =>
      cluster === undefined || chosen.some(({ name }) => name === cluster)
    ),
  };
  if (selector !== undefined && chosen.length + selection.refused.length === 0) {
    throw new HyveError(`No cluster matches the selector "${selector}"`, {
      hint: "A selector is matched against each cluster's metadata.labels.",
    });
  }
  if (names.length === 0 && selector === undefined) await addOrphans(run, selection);
  return selection;
}

/** Names that have a state and no usable definition. */
export async function undefinedNames(run: Run): Promise<string[]> {
  const defined = new Set(run.definitions.clusters.map(({ name }) => name));
  return (await run.planner.state.names()).filter((name) => !defined.has(name));
}

export function refuseUnknownNames(run: Run, names = run.options.names ?? []): void {
  const { clusters, broken } = run.definitions;
  const unknown = names.find((wanted) =>
    ![...clusters, ...broken].some(({ name }) => name === wanted)
  );
  if (unknown === undefined) return;
  // It may be in a file that could not be read.
  const unreadable = broken.filter(({ name }) => name === undefined).flatMap((file) =>
    file.problems
  );
  throw new InputError([run.missing(unknown).problem, ...unreadable]);
}

async function addOrphans(run: Run, selection: Selection): Promise<void> {
  const { definitions, options, planner } = run;
  for (const name of await undefinedNames(run)) {
    if (options.except?.includes(name) || definitions.broken.some((file) => file.name === name)) {
      continue;
    }
    const warn = (problem: Problem): number => selection.warnings.push({ cluster: name, problem });
    try {
      const state = await planner.state.load(name);
      if (!state) continue;
      const site = run.addOrphan(recordedDefinition(name, state.cluster));
      const objection = state.gone ? undefined : objectToDeletion(run, site);
      if (objection) {
        warn({
          message: "The cluster has a state but no definition, and is left alone",
          hint: objection,
        });
      } else selection.sites.push(site);
    } catch (error) {
      selection.refused.push({ name, origin: name, problems: problemsOf(error) });
    }
  }
  const known = selection.sites.length + selection.refused.length + run.orphans.length;
  if (known + definitions.clusters.length + definitions.broken.length === 0) {
    const hint = `Add one under clusters/, or start with "hyve init".`;
    selection.warnings.push({ problem: { message: "No cluster is defined", hint } });
  }
}

/** Why a cluster whose definition is gone is not deleted now, if it is not. */
function objectToDeletion({ planner, definitions, options }: Run, site: Site): string | undefined {
  const unread = definitions.broken.find(({ name }) => name === undefined);
  if (unread) return `Its definition may be in ${unread.origin}, so mend that first.`;
  const remedy =
    `To delete it, define it again with "delete: true". To forget it, remove its state file.`;
  if (!planner.settings.strictDelete) return `${remedy} See also reconcile.strictDelete.`;
  if (!site.cluster.driver) return `Its state records no driver for strictDelete to use. ${remedy}`;
  if (definitions.broken.length > 0) {
    return "strictDelete waits until every definition can be read.";
  }
  if (definitions.clusters.length === 0 && !options.allowDeleteAll) {
    throw new HyveError("No cluster is defined at all, so strictDelete would delete every one", {
      hint: "Check that clusters/ is in place. If you do mean it, pass --allow-delete-all.",
    });
  }
  const confirmed = options.confirmOrphan?.(`${site.name}/`) ?? true;
  return confirmed ? undefined : "strictDelete deletes it if the next run finds the same.";
}
