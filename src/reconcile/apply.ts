import { sameHash } from "../model/hash.ts";
import { describeObject, identity, refOf } from "../model/objects.ts";
import type { AppliedResource } from "../model/state.ts";
import { isFullerReceipt } from "../plugin/calls.ts";
import type { Json, KubeObject, Plan } from "../plugin/mod.ts";
import { ALONE, callKind, timeoutOf, writerFor } from "./context.ts";
import { asJson, finished, heldBy, intended, withHeld, withObjects } from "./inventory.ts";
import type { Link } from "./link.ts";
import { type Observation, Observer } from "./observe.ts";

/**
 * Applies one entry: record the intent, write, wait, record the result. The result is only put in
 * the site's state, and is stored with the next save; until then the stored intent covers it.
 */
export async function applyEntry(
  seen: Observation,
  link: Link,
  save: () => Promise<void>,
): Promise<void> {
  const { entry, plan, namespaces } = seen;
  const { site } = link;
  const options = { ignore: entry.ignore, timeoutMs: timeoutOf(entry, site) };
  const update = (change: (held: AppliedResource) => AppliedResource): void => {
    site.state = withHeld(site.state, entry.name, change(heldBy(site.state, entry.name)!));
  };

  const before = heldBy(site.state, entry.name);
  site.state = withHeld(site.state, entry.name, intended(seen, before));
  await save();
  site.run.planner.signal.throwIfAborted();
  if (namespaces.length > 0) {
    await (await link.writer()).apply(namespaces, { ...options, ignore: [] });
  }

  let after: Observation;
  if (plan) {
    const receipt = await applyPlan(plan, seen, link);
    if (receipt !== undefined) update((held) => ({ ...held, receipt: asJson(receipt) }));
    await save();
    after = await checkThatItHeld(seen, link);
  } else {
    const replies = await (await link.writer()).apply(objectsToWrite(seen, before), options);
    const uids = replies.map((reply) =>
      [identity(refOf(reply)), String(reply.metadata.uid)] as const
    );
    after = { ...seen, uids: new Map([...seen.uids, ...uids]) };
  }
  update((held) => withObjects(after, held));

  if (entry.wait && after.objects.length > 0) {
    await (await link.writer()).waitUntilReady(after.objects.map(refOf), options.timeoutMs);
  }
  update((held) => finished(held, seen.hash, new Date()));
}

/** A new configuration claims every object's fields. A repair touches only what drifted. */
function objectsToWrite(seen: Observation, held: AppliedResource | undefined): KubeObject[] {
  if (!held || held.unfinished || !sameHash(held.sourceSHA256, seen.hash)) return seen.objects;
  const drifted = new Set(seen.changes.map((change) => identity({ apiVersion: "", ...change })));
  const known = new Set(held.objects.map(({ uid }) => uid ?? ""));
  return seen.objects.filter((object) => {
    const key = identity(refOf(object));
    const uid = seen.uids.get(key);
    return drifted.has(key) || uid === undefined || !known.has(uid);
  });
}

async function applyPlan(
  plan: Plan<Json>,
  { entry }: Observation,
  link: Link,
): Promise<Json | undefined> {
  const kind = link.site.run.planner.registry.kinds.get(entry.kind)!;
  try {
    const returned = await callKind(
      "apply",
      entry,
      kind,
      link.site,
      (called) => plan.apply(writerFor(called, link)),
    );
    return isFullerReceipt(returned, plan.receipt) ? returned : undefined;
  } finally {
    await link.refresh();
  }
}

/** A managed kind does its own writing, so only another plan shows whether that worked. */
async function checkThatItHeld({ entry }: Observation, link: Link): Promise<Observation> {
  const after = await new Observer(entry, link).observe(ALONE);
  if (after.changes.length > 0) {
    const what = after.changes.map(({ fields = [], ...ref }) =>
      [describeObject(ref), ...fields.slice(0, 3).map(({ path }) => path)].join(" ")
    );
    link.site.reporter.emit({
      type: "warning",
      resource: entry.name,
      message: `The repair did not hold: it was applied, and ${what.join(", ")} still differs`,
      hint:
        `If something else should own a field, add an "ignore" rule. Otherwise every run applies again.`,
    });
  }
  return after;
}
