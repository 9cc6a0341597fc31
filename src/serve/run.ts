import { HyveError } from "../model/errors.ts";
import { loadPlugins } from "../plugin/loader.ts";
import { plan, reconcile } from "../reconcile/mod.ts";
import type { Definitions, DefinitionSet, Engine, RunOptions } from "../reconcile/ports.ts";
import { localEngine } from "../repo/engine.ts";
import type { Repository } from "../repo/repository.ts";
import type { Reporter } from "../report/events.ts";
import { isLocal } from "../source/address.ts";
import type { Selection } from "./schedule.ts";
import type { Watcher } from "./watcher.ts";

/** Opens the repository as it is now, without loading its plugins. */
export type Open = (reporter: Reporter) => Promise<Repository>;

export interface Run extends Pick<RunOptions, "confirmOrphan"> {
  selection: Selection;
  dryRun: boolean;
  open: Open;
  reporter: Reporter;
  watcher: Watcher;
  onDefinitions?(definitions: DefinitionSet): void;
}

/** One run of the engine, as the command line would make it. */
export async function runOnce(run: Run): Promise<void> {
  const { dryRun, reporter, watcher, confirmOrphan } = run;
  const repository = await run.open(reporter);
  const { config: { plugins, env }, registry } = repository;
  // Before the plugins load, so that mending a broken one is noticed.
  for (const file of [...plugins.filter(isLocal), env.file ?? ".env"]) {
    await watcher.reads("file", file);
  }
  await loadPlugins(registry, plugins, repository);

  const local = localEngine(repository, { dryRun });
  const engine: Engine = {
    ...local,
    definitions: observed(local.definitions, run),
  };
  const selection = await engineSelection(run.selection, engine);
  // A run from the command line is no failure: ours goes after it.
  await (dryRun ? plan : reconcile)(engine, {
    ...selection,
    confirmOrphan,
    lockTimeoutMs: Infinity,
  });
}

/** Tells the watcher which files the run reads, and which changes are the run's own. */
function observed(definitions: Definitions, { watcher, onDefinitions }: Run): Definitions {
  const reading = <T>(what: "file" | "directory", source: string, read: () => Promise<T>) =>
    isLocal(source) ? watcher.reads(what, source).then(read) : read();
  return {
    ...definitions,
    async list(): Promise<DefinitionSet> {
      const set = await definitions.list();
      onDefinitions?.(set);
      return set;
    },
    file: (source, cluster) => reading("file", source, () => definitions.file(source, cluster)),
    directory: (source, cluster) =>
      reading("directory", source, () => definitions.directory(source, cluster)),
    module: (driver, cluster) =>
      reading("directory", driver.source, () => definitions.module(driver, cluster)),
    dropEntry: (cluster, entry) =>
      watcher.writes(cluster.origin, () => definitions.dropEntry(cluster, entry)),
    forget: (cluster) => watcher.writes(cluster.origin, () => definitions.forget(cluster)),
  };
}

/** A cluster that went while its run was queued must not fail those that were merged with it. */
async function engineSelection(selection: Selection, engine: Engine): Promise<Selection> {
  if ("except" in selection) return selection;
  const { clusters, broken } = await engine.definitions.list();
  const defined = new Set([...clusters, ...broken].flatMap(({ name }) => name ?? []));
  const known = defined.union(new Set(await engine.state.names()));
  const wanted = known.intersection(new Set(selection.names));
  if (wanted.size === 0) {
    throw new HyveError(`No file under clusters/ defines ${selection.names.join(" or ")}`);
  }
  // One that strictDelete is removing has no definition, and so cannot be asked for by name.
  if (!wanted.isSubsetOf(defined)) return { except: [...known.difference(wanted)] };
  return { names: [...wanted] };
}
