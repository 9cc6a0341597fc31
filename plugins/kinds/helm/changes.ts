import type { Change, KubeObject, Reader } from "../../../src/plugin/mod.ts";
import type { Checked } from "./compare.ts";
import { keyOf, refOf } from "./objects.ts";

/** What differs. A check that failed is a change or a warning, never silently "in sync". */
export function changesOf(comparisons: readonly Checked[], ctx: Reader): Change[] {
  return comparisons.flatMap(({ object, uid, change, rejected, unknown }): Change[] => {
    if (unknown) ctx.warn(`drift is unknown, since the server refuses a dry run of ${unknown}`);
    if (!rejected) return change ? [change] : [];
    const note = `the server refuses a dry run of ${rejected}`;
    return [{ ...change, ...refOf(object), action: uid ? "update" : "create", note }];
  });
}

/**
 * What an upgrade from the objects `before` would change. A dry run shows nothing that would be
 * removed, since those fields and objects are Helm's and not ours.
 */
export async function upgradeChanges(
  before: readonly Checked[],
  after: readonly Checked[],
  ctx: Reader,
): Promise<Change[]> {
  const live = new Map(
    before.filter(({ uid }) => uid).map(({ object }) => [keyOf(object), object]),
  );
  const changes = after.flatMap((comparison): Change[] => {
    const { object, rejected, code } = comparison;
    const old = live.get(keyOf(object));
    const written = old ? ctx.diff(old, object) : [];
    const update: Change = { action: "update", ...refOf(object) };
    // The new fields clash with old ones that Helm would remove, as when a port is renumbered.
    if (rejected && written.length > 0 && code !== "immutable-field") {
      return [{ ...update, fields: written, note: "not verified by the server" }];
    }
    const [change] = changesOf([comparison], ctx);
    const shown = change?.fields ?? [];
    const removed = written.filter(({ path, after }) =>
      after === undefined && !shown.some((field) => overlap(field.path, path))
    );
    if (removed.length === 0) return change ? [change] : [];
    return [{ ...update, ...change, fields: [...shown, ...removed] }];
  });
  for (const ref of dropped(before, after).map(refOf)) {
    // An upgrade goes by the live annotation, and not by the manifest's.
    const policy = (await ctx.kube.get(ref))?.metadata.annotations?.["helm.sh/resource-policy"];
    if (policy !== "keep") changes.push({ action: "delete", ...ref });
  }
  return changes;
}

/** The live objects of `before` that `after` lacks. */
function dropped(before: readonly Checked[], after: readonly Checked[]): KubeObject[] {
  const kept = new Set(after.map(({ object }) => keyOf(object)));
  return before.filter(({ object, uid }) => uid && !kept.has(keyOf(object)))
    .map(({ object }) => object);
}

function overlap(a: string, b: string): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  return long.startsWith(short) && /^($|[.[])/.test(long.slice(short.length));
}
