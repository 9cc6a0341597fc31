import type {
  Change,
  Comparison,
  FieldChange,
  Json,
  KubeObject,
  ObjectRef,
  Reader,
} from "../../../src/plugin/mod.ts";
import { isRecord, isSecret } from "../common.ts";

/** Helm 3 installs objects that do not fit their schema, but the server will not try them. */
const MISFIT = /failed to create typed|strict decoding error|unknown field|not declared in schema/;
const MASK = "***";

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectRef {
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}

export function describe({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** The same for an object under any version, and whether or not it names the release's namespace. */
export function keyOf({ apiVersion, kind, metadata }: KubeObject, namespace: string): string {
  const group = apiVersion.replace(/\/?[^/]*$/, "");
  return `${group}/${kind}/${metadata.namespace || namespace}/${metadata.name}`;
}

export function isMisfit({ rejected }: Comparison): boolean {
  return MISFIT.test(rejected ?? "");
}

/** What differs. A refusal counts too: a check that failed is never "in sync". */
export function changesOf(comparisons: readonly Comparison[], ctx: Reader): Change[] {
  return comparisons.flatMap((comparison): Change[] => {
    const { object, uid, change, rejected } = comparison;
    if (!rejected) return change ? [change] : [];
    if (uid && isMisfit(comparison)) {
      ctx.warn(`the drift of ${describe(object)} is unknown, since a dry run fails: ${rejected}`);
      return [];
    }
    const note = `the server refuses a dry run: ${rejected}`;
    return [{ ...change, ...refOf(object), action: uid ? "update" : "create", note }];
  });
}

/**
 * What an upgrade from the objects `before` would change. A dry run shows nothing that would be
 * removed, since those fields and objects are Helm's and not ours.
 */
export function upgradeChanges(
  before: readonly Comparison[],
  after: readonly Comparison[],
  ctx: Reader,
): Change[] {
  const live = new Map(
    before.filter(({ uid }) => uid).map(({ object }) => [keyOf(object, ""), object]),
  );
  const changes = after.flatMap((comparison): Change[] => {
    const key = keyOf(comparison.object, "");
    const [old] = [live.get(key), live.delete(key)];
    const [change] = changesOf([comparison], ctx);
    const removed = old ? removedFields(old, comparison.object) : [];
    const shown = change?.fields ?? [];
    const more = removed.filter(({ path }) => !shown.some((field) => overlap(field.path, path)));
    if (more.length === 0) return change ? [change] : [];
    return [{ ...refOf(old!), action: "update", ...change, fields: [...shown, ...more] }];
  });
  const deleted = [...live.values()]
    .filter(({ metadata }) => metadata.annotations?.["helm.sh/resource-policy"] !== "keep");
  return [...changes, ...deleted.map((object): Change => ({ ...refOf(object), action: "delete" }))];
}

function overlap(a: string, b: string): boolean {
  return `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
}

function removedFields(before: KubeObject, after: KubeObject): FieldChange[] {
  const walk = (old: unknown, next: unknown, path: string): FieldChange[] => {
    if (old === undefined || old === null) return [];
    if (isRecord(old) && (isRecord(next) || (next ?? null) === null)) {
      return Object.entries(old).flatMap(([key, value]) => {
        const step = key.replaceAll("~", "~0").replaceAll("/", "~1");
        return walk(value, isRecord(next) ? next[key] : undefined, `${path}/${step}`);
      });
    }
    if (Array.isArray(old) && Array.isArray(next)) {
      // Other lists are replaced whole, which the dry run does show.
      return old.flatMap((item, index) => {
        if (!isRecord(item) || item.name === undefined) return [];
        return walk(item, next.find((other) => other?.name === item.name), `${path}/${index}`);
      });
    }
    if ((next ?? null) !== null) return [];
    return [{ path, before: isSecret(before) ? MASK : old as Json }];
  };
  return walk(before, after, "");
}
