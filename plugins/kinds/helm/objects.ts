import { isDeepStrictEqual } from "node:util";
import type { Context, KubeObject, ObjectRef } from "../../../src/plugin/mod.ts";
import { isRecord } from "../common.ts";
import { MANAGED_BY } from "./annotations.ts";
import type { Hook, Release } from "./release.ts";
import { yamlSafeJson } from "./values.ts";

/** The objects of a manifest as Helm writes them. Reading them conceals their Secrets' values. */
export function objectsOf(manifest: string | undefined, ctx: Context): KubeObject[] {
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

/** A hook may have only a `generateName`, which then stands for its name. */
export function hookObjects({ manifest }: Hook, ctx: Context): KubeObject[] {
  return ctx.parseYaml(manifest, "a hook of the release").flatMap((hook: unknown) => {
    if (!isRecord(hook) || !isRecord(hook.metadata)) return [];
    const metadata = { ...hook.metadata, name: hook.metadata.name || hook.metadata.generateName };
    return metadata.name ? objectsOf(yamlSafeJson({ ...hook, metadata }), ctx) : [];
  });
}

export function hookSecrets({ hooks }: Pick<Release, "hooks">, ctx: Context): KubeObject[] {
  return (hooks ?? []).filter(({ kind }) => kind === "Secret").flatMap((hook) =>
    hookObjects(hook, ctx)
  );
}

/** Replaces each object that is no hook. A document that stays the same keeps its text. */
export function editManifest(
  manifest: string,
  edit: (object: KubeObject) => unknown[],
  ctx: Context,
): string {
  const origin = "the release's manifest";
  return documentsOf(manifest).flatMap((document) => {
    if (isHook(document, ctx)) return [document];
    const objects = ctx.parseObjects(document, origin);
    const edited = objects.flatMap(edit);
    return isDeepStrictEqual(objects, edited) ? [document] : edited.map(yamlSafeJson);
  }).join("\n---\n");
}

export function documentsOf(manifest: string): string[] {
  return manifest.split(/^---[ \t]*\r?\n/m);
}

/** A hook may have no name, so it is told apart before it is read as an object. */
export function isHook(document: string, ctx: Context): boolean {
  return ctx.parseYaml(document, "the release's manifest").some((value) => {
    const metadata = isRecord(value) ? value.metadata : undefined;
    return isRecord(metadata) && isRecord(metadata.annotations) &&
      "helm.sh/hook" in metadata.annotations;
  });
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
