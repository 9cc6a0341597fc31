import type { KubeObject, ObjectRef, Reader } from "../../../src/plugin/mod.ts";
import { isRecord } from "../common.ts";
import { MANAGED_BY } from "./annotations.ts";
import type { Release } from "./release.ts";

/** The objects of a manifest as Helm writes them. Reading them conceals their Secrets' values. */
export function objectsOf(manifest: string | undefined, ctx: Reader): KubeObject[] {
  return ctx.parseObjects(manifest ?? "", "the release's manifest").map((object) => {
    dropNulls(object.kind === "PersistentVolumeClaim" ? object.metadata : object);
    if (object.metadata.labels?.[MANAGED_BY]) object.metadata.labels[MANAGED_BY] = "Helm";
    return object;
  });
}

/** Helm would erase a claim's field that the last revision had. As a blank, it keeps its value. */
export function withClaimsKept(objects: KubeObject[], before: readonly KubeObject[]): KubeObject[] {
  const claims = before.filter(({ kind }) => kind === "PersistentVolumeClaim");
  return objects.map((object) => {
    const old = claims.find((claim) => keyOf(claim) === keyOf(object))?.spec;
    if (!isRecord(old) || !isRecord(object.spec)) return object;
    const had = ["storageClassName", "volumeName"].filter((field) => field in old);
    return {
      ...object,
      spec: { ...Object.fromEntries(had.map((it) => [it, null])), ...object.spec },
    };
  });
}

export function hookSecrets({ hooks }: Release, ctx: Reader): KubeObject[] {
  return (hooks ?? []).filter(({ kind }) => kind === "Secret")
    .flatMap(({ manifest }) => objectsOf(manifest, ctx));
}

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectRef {
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}

export function describe({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** The same for an object under any version. `namespace` is for one that names none. */
export function keyOf({ apiVersion, kind, metadata }: KubeObject, namespace = ""): string {
  const group = apiVersion.replace(/\/?[^/]*$/, "");
  return `${group}/${kind}/${metadata.namespace || namespace}/${metadata.name}`;
}

/**
 * A template that prints nothing after `nodePort:` declares nothing. A claim's blanks stay, so that
 * an upgrade is given their live values: Helm would try to erase those.
 */
function dropNulls(value: unknown): void {
  if (Array.isArray(value)) value.forEach(dropNulls);
  if (!isRecord(value)) return;
  for (const [key, child] of Object.entries(value)) {
    if (child === null) delete value[key];
    else dropNulls(child);
  }
}
