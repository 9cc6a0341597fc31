// Looks at what is left over, and says what may become of it. It has no way to write.
import { HyveError } from "../model/errors.ts";
import { CONFIG, hint } from "../model/hints.ts";
import { describeObject, identity, refOf } from "../model/objects.ts";
import type { Holding, TrackedObject } from "../model/state.ts";
import type { KubeObject } from "../plugin/mod.ts";
import { contains, type Declared } from "./declared.ts";
import { heldBy, isManaged, removedWith } from "./inventory.ts";
import { crdKindOf, type Fate, fateOf, type Leftover } from "./leftovers.ts";
import type { ReadLink } from "./link.ts";
import { collateral } from "./safeguards.ts";
import type { Site } from "./site.ts";

export interface Verdict {
  leftover: Leftover;
  /** Whether the user has asked for its removal, by `delete: true` or by the strict setting. */
  wanted: boolean;
  /** A holding that another entry declares, or that someone has made anew, is forgotten. */
  managed: { holding: Holding; action: "delete" | "forget" | "keep" }[];
  objects: { tracked: TrackedObject; live: KubeObject | undefined; fate: Fate }[];
}

export async function judge(
  leftover: Leftover,
  link: ReadLink,
  declared: Declared,
): Promise<Verdict> {
  const { site } = link;
  const { name, cause, holdings } = leftover;
  for (const holding of holdings) requireKind(holding, site, declared);

  const fallback = heldBy(site.state, name)?.namespace || link.defaultNamespace;
  const objects = await Promise.all(
    holdings.flatMap((holding) => isManaged(holding) ? [] : holding.objects).map(
      async (tracked) => {
        const live = declared.declarer(tracked) ? undefined : await (await link.reader()).find({
          ...tracked,
          namespace: tracked.namespace || fallback,
        });
        return { tracked, live, fate: fateOf(tracked, live, declared) };
      },
    ),
  );
  const unclaimed: Holding[] = [];
  for (const holding of holdings.filter((it) => isManaged(it) && !declared.manager(it))) {
    if (await wasReinstalled(holding, link)) {
      const message = `Release ${holding.id} is left alone, and no longer tracked: ` +
        "someone has deleted its objects and made others of those names";
      site.reporter.emit({ type: "notice", resource: name, message });
    } else unclaimed.push(holding);
  }
  const doomed = [
    ...unclaimed.map(({ kind, id = name }) => `${kind}/${id}`),
    ...objects.flatMap(({ tracked, fate }) => fate.action === "delete" ? [identity(tracked)] : []),
  ];
  const wanted = cause === "delete" || mayPrune(site, doomed);

  const managed: Verdict["managed"] = [];
  for (const holding of holdings.filter(isManaged)) {
    const problem = wanted && unclaimed.includes(holding) &&
      await collateral(removedWith(holding), declared, link);
    if (problem && cause === "delete") throw new HyveError(problem.message, problem);
    if (problem) site.reporter.emit({ type: "warning", resource: name, ...problem });
    const action = !unclaimed.includes(holding) ? "forget" : wanted && !problem ? "delete" : "keep";
    managed.push({ holding, action });
  }
  return { leftover, wanted, managed, objects };
}

/** A Namespace or CRD must not take with it an object that is being left alone. */
export function spareContainers(verdicts: readonly Verdict[]): Verdict[] {
  const spared = verdicts.flatMap(({ wanted, objects, managed }) => [
    ...objects.flatMap(({ live, fate }) =>
      live && (!wanted || fate.action === "leave") ? [refOf(live)] : []
    ),
    ...managed.flatMap(({ holding, action }) =>
      holding.objects.filter(({ kept }) => kept || action !== "delete")
    ),
  ]);
  return verdicts.map((verdict) => ({
    ...verdict,
    objects: verdict.objects.map((judged) => {
      const { live, fate } = judged;
      if (!verdict.wanted || !live || fate.action !== "delete") return judged;
      const inside = spared.find((ref) => contains(refOf(live), ref, crdKindOf(live)));
      if (!inside) return judged;
      const why = `${describeObject(inside)}, which stays, would go with it`;
      return { ...judged, fate: { action: "leave", why } };
    }),
  }));
}

/** Whether objects of a release's names exist, and none of them is one that Hyve saw. */
async function wasReinstalled(holding: Holding, link: ReadLink): Promise<boolean> {
  if (holding.kind !== "helm") return false;
  let othersExist = false;
  for (const tracked of removedWith(holding)) {
    const live = await (await link.reader()).find(tracked);
    if (!live) continue;
    if ((tracked.uid ?? live.metadata.uid) === live.metadata.uid) return false;
    othersExist = true;
  }
  return othersExist;
}

function mayPrune({ name, run: { planner, options } }: Site, keys: string[]): boolean {
  if (!planner.settings.strictResourceDelete) return false;
  // Being asked counts as a sighting, so every one is asked about.
  return keys.map((key) => options.confirmOrphan?.(`${name}/${key}`) ?? true).every(Boolean);
}

function requireKind(holding: Holding, site: Site, declared: Declared): void {
  const { kind, objects } = holding;
  if (kind === undefined || site.run.planner.registry.kinds.has(kind)) return;
  if (!isManaged(holding) && objects.every((ref) => declared.declarer(ref))) return;
  throw new HyveError(`No plugin supplies its kind "${kind}", so it stays tracked`, {
    hint: hint`Put the plugin back in ${CONFIG} until the resource is removed.`,
  });
}
