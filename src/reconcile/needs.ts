// How `dependsOn` and `mgmtCluster` order a run, and hold clusters back.
import { attempt, HyveError } from "../model/errors.ts";
import { recordedDefinition } from "./record.ts";
import type { Run } from "./run.ts";
import { undefinedNames } from "./selection.ts";
import { refuseCycle, type Site } from "./site.ts";

/** How the cycles of this run have ended so far. */
export type Finished = ReadonlyMap<Site, "settled" | "gone" | "waiting" | "skipped" | "failed">;

/** The clusters whose cycles come before this one's: those it needs, or is needed by if it goes. */
export async function predecessors(site: Site, selected: readonly Site[]): Promise<Site[]> {
  if (site.cluster.pause) return [];
  await refuseCycle(site, needsOf);
  const staying = (await needsOf(site)).filter((need) => !need.unwanted);
  const leaving: Site[] = [];
  for (const other of site.unwanted ? selected.filter(({ unwanted }) => unwanted) : []) {
    // One whose own needs are faulty fails, and so holds this one back.
    if ((await needsOf(other).catch((): Site[] => [])).includes(site)) leaving.push(other);
  }
  return [...staying, ...leaving].filter((other) => selected.includes(other));
}

/** What the cluster has to wait for, if anything. */
export async function obstacle(site: Site, finished: Finished): Promise<string | undefined> {
  const mgmt = await site.mgmt();
  const awaited = [
    ...site.unwanted ? [] : site.cluster.dependsOn.map((name) => site.need(name)),
    // Otherwise only its auth is run, which is all that an operation needs of it.
    ...mgmt && finished.has(mgmt) && finished.get(mgmt) !== "skipped" ? [mgmt] : [],
  ];
  for (const need of awaited) {
    const asked = attempt(`Cannot tell whether "${need.name}" is ACTIVE`, () => need.status());
    // A failure of its own cycle has been reported once already.
    const status = await (finished.get(need) === "failed" ? asked.catch(() => "unknown") : asked);
    if (status !== "ACTIVE") return `it needs "${need.name}", whose status is ${status}`;
  }
  if (mgmt?.imagined) await site.assumeStatus("NOT_FOUND");
  return site.unwanted ? await dependentsLeft(site, finished) : undefined;
}

async function needsOf(site: Site): Promise<Site[]> {
  const { cluster, run, unwanted } = site;
  // What a cluster on its way out depended on may be gone already.
  const names = cluster.dependsOn.filter((name) => !unwanted || run.lookup(name, cluster));
  const needs = await attempt(
    "Cannot follow dependsOn",
    () => names.map((name) => site.need(name)),
  );
  const mgmt = cluster.driver && await site.mgmt();
  return mgmt ? [...needs, mgmt] : needs;
}

/** Rejects if a cluster that is not on its way out needs this one. */
export async function refuseIfNeeded(site: Site): Promise<void> {
  await dependentsLeft(site, new Map());
}

async function dependentsLeft(site: Site, finished: Finished): Promise<string | undefined> {
  const dependents: Site[] = [];
  for (const other of await everyone(site.run)) {
    if (other === site || finished.get(other) === "gone") continue;
    if (await refersTo(other, site)) dependents.push(other);
  }
  const list = (sites: Site[]): string => sites.map(({ name }) => `"${name}"`).join(", ");
  const staying = dependents.filter((other) =>
    !other.unwanted || (other.orphan && !finished.has(other))
  );
  if (staying.length > 0) {
    throw new HyveError(`Cannot delete the cluster: it is needed by ${list(staying)}`, {
      hint: "Delete those too, or take it out of their dependsOn and mgmtCluster.",
    });
  }
  return dependents.length > 0 ? `${list(dependents)} must be deleted first` : undefined;
}

/** Every cluster that may exist, even if its definition is broken or gone. */
function everyone(run: Run): Promise<Site[]> {
  return run.once("every cluster", async () => {
    const sites = run.definitions.clusters.map((cluster) => run.site(cluster));
    for (const name of await undefinedNames(run)) {
      const state = await run.planner.state.load(name).catch(() => undefined);
      if (!state || state.gone) continue;
      sites.push(run.lookup(name) ?? run.addOrphan(recordedDefinition(name, state.cluster)));
    }
    return sites;
  });
}

/** A module's default mgmtCluster is read from the state, so that no module has to be fetched. */
async function refersTo(other: Site, site: Site): Promise<boolean> {
  await other.load().catch(() => {});
  const { cluster, state, run } = other;
  const references = [...cluster.dependsOn, cluster.mgmtCluster ?? state.cluster?.mgmtCluster];
  return references.some((name) => name !== undefined && run.lookup(name, cluster) === site);
}
