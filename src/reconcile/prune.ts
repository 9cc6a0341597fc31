import { attempt, forResource } from "../model/errors.ts";
import { type Hint, hint, setting } from "../model/hints.ts";
import { describeObject, refOf } from "../model/objects.ts";
import type { Holding } from "../model/state.ts";
import type { Change, ObjectRef } from "../plugin/mod.ts";
import type { Declared } from "./declared.ts";
import type { Effects } from "./effects.ts";
import { removedWith } from "./inventory.ts";
import { judge, spareContainers, type Verdict } from "./judge.ts";
import {
  deletionRank,
  type Fate,
  type Leftover,
  leftoversOf,
  withInherited,
  withoutTracking,
} from "./leftovers.ts";
import type { Link } from "./link.ts";
import type { Removal } from "./remove.ts";
import type { Site } from "./site.ts";

/**
 * Deals with all that is tracked and no longer declared. It comes last, once every entry is known,
 * and judges everything before it deletes anything. `applied` names this cycle's changed entries.
 */
export async function prune(
  link: Link,
  effects: Effects,
  declared: Declared,
  applied: ReadonlySet<string>,
): Promise<void> {
  const { site } = link;
  const about = <T>({ name }: Leftover, work: () => Promise<T>): Promise<T> =>
    forResource(name, () => attempt(`Cannot remove resource "${name}"`, work));
  const verdicts: Verdict[] = [];
  for (const leftover of leftoversOf(site.state, site.cluster.resources, declared)) {
    verdicts.push(await about(leftover, () => judge(leftover, link, declared)));
  }

  const lastRank = (verdict: Verdict): number =>
    Math.max(1, ...removalOf(verdict).objects.slice(-1).map(deletionRank));
  for (const verdict of spareContainers(verdicts).sort((a, b) => lastRank(a) - lastRank(b))) {
    site.run.planner.signal.throwIfAborted();
    const { name, cause } = verdict.leftover;
    await about(verdict.leftover, async () => {
      await effects.remove(removalOf(verdict), link);
      untrack(verdict, site);
      if (cause !== "delete") return;
      // The entry goes last: while it stands, a run that was cut short knows what was asked.
      await effects.save();
      await effects.dropEntry(name);
    });
    explainWhatStays(verdict, site, applied.has(name));
    announce(verdict, site, effects.dryRun);
  }
}

function removalOf({ leftover: { name }, wanted, managed, objects }: Verdict): Removal {
  const doomed = objects.flatMap(({ live, fate }) =>
    wanted && live && fate.action === "delete"
      ? [{ ...refOf(live), uid: String(live.metadata.uid) }]
      : []
  );
  return {
    name,
    managed: managed.flatMap(({ holding, action }) => action === "delete" ? [holding] : []),
    objects: doomed.reverse().sort((a, b) => deletionRank(a) - deletionRank(b)),
  };
}

/** Unless removal was asked for, only what is gone or has another owner is let go of. */
function staysTracked({ leftover, wanted }: Verdict, fate: Fate): boolean {
  if (fate.action === "gone" || fate.action === "share") return false;
  return !wanted || (fate.action === "pass" && fate.heir === leftover.name);
}

function untrack(verdict: Verdict, site: Site): void {
  const objects = verdict.objects.filter(({ fate }) => !staysTracked(verdict, fate));
  const holdings = verdict.managed.filter(({ action }) => action !== "keep");
  for (const { tracked, live, fate } of objects) {
    if (fate.action !== "pass" || !live) continue;
    site.state = withInherited(site.state, fate.heir, { ...tracked, namespace: undefined });
  }
  const dropped = [
    ...objects.map(({ tracked }) => tracked),
    ...holdings.map(({ holding }) => holding),
  ];
  site.state = withoutTracking(site.state, verdict.leftover, new Set(dropped));
}

/** Each reason is given once: when the object changes hands, or when its entry changes. */
function explainWhatStays(verdict: Verdict, site: Site, entryChanged: boolean): void {
  const { name: resource, cause } = verdict.leftover;
  for (const { tracked, fate } of verdict.objects) {
    if (!("why" in fate)) continue;
    const isNews = fate.action === "share"
      ? cause === "delete"
      : !staysTracked(verdict, fate) || (fate.action === "pass" && entryChanged);
    if (!isNews) continue;
    const outcome = fate.action === "leave" ? "left alone, and no longer tracked" : "kept";
    const message = `${describeObject(tracked)} is ${outcome}: ${fate.why}`;
    site.reporter.emit({ type: "notice", resource, message });
  }
}

function announce(verdict: Verdict, { reporter, run }: Site, dryRun: boolean): void {
  const { name: resource, cause, whole } = verdict.leftover;
  const { managed, objects } = removalOf(verdict);
  const changes = [
    ...managed.flatMap((holding) => deletions(holding, resource)),
    ...objects.map(deletion),
  ];
  if (cause === "delete" || changes.length > 0) {
    reporter.emit({ type: "resource.removed", resource, dryRun, cause, changes });
  }
  const orphans = [
    ...verdict.managed.flatMap(({ holding, action }) =>
      action === "keep" ? deletions(holding, resource) : []
    ),
    ...verdict.objects
      .filter(({ fate }) => staysTracked(verdict, fate) && (whole || fate.action !== "pass"))
      .map(({ tracked }) => deletion(tracked)),
  ];
  if (orphans.length === 0) return;
  const hint = adviceOn(verdict, run.planner.settings.strictResourceDelete);
  reporter.emit({ type: "resource.orphaned", resource, changes: orphans, hint });
}

function adviceOn({ wanted }: Verdict, strict: boolean): Hint {
  if (wanted) return "It is pruned once that would take nothing else with it.";
  if (strict) return "It is pruned if the next run finds the same.";
  const strictSetting = setting("reconcile.strictResourceDelete");
  return hint`To remove it, set "delete: true" on an entry of that name, or ${strictSetting}.`;
}

function deletions(holding: Holding, resource: string): Change[] {
  const { kind = "", id } = holding;
  const objects = removedWith(holding);
  return objects.length > 0
    ? objects.map(deletion)
    : [{ action: "delete", kind, name: id ?? resource }];
}

function deletion({ apiVersion, kind, namespace, name }: ObjectRef): Change {
  return { action: "delete", apiVersion, kind, ...(namespace && { namespace }), name };
}
