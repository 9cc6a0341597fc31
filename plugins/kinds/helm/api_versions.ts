// What Helm needs in order to go on once an object's API has a new version, or is gone.
import type {
  Comparison,
  Context,
  KubeObject,
  KubeReads,
  Writer,
} from "../../../src/plugin/mod.ts";
import { MANAGER } from "./annotations.ts";
import { editManifest, hookObjects, objectsOf, refOf } from "./objects.ts";
import { ownersOf } from "./ownership.ts";
import { recordOf, type Revision } from "./release.ts";

type Reads = Context & { kube: KubeReads };

/**
 * The revision with each object and hook under a version that is served, and without those whose
 * kind is gone. It is `revision` itself when all are served.
 */
export async function withServedApis(revision: Revision, ctx: Reads): Promise<Revision> {
  const hooks = (revision.hooks ?? []).map((hook) => ({ hook, object: hookObjects(hook, ctx)[0] }));
  const objects = [...objectsOf(revision.manifest, ctx), ...hooks.flatMap((it) => it.object ?? [])];
  const typeOf = ({ apiVersion, kind }: KubeObject): string => `${apiVersion}/${kind}`;
  const moved = new Map<string, string | undefined>();
  const oneOfEach = new Map(objects.map((object) => [typeOf(object), object]));
  await Promise.all([...oneOfEach].map(async ([type, { apiVersion, kind }]) => {
    const served = await ctx.kube.servedAs(apiVersion, kind);
    if (served !== apiVersion) moved.set(type, served);
  }));
  if (moved.size === 0) return revision;

  const move = (object: KubeObject): KubeObject[] => {
    if (!moved.has(typeOf(object))) return [object];
    const apiVersion = moved.get(typeOf(object));
    return apiVersion ? [{ ...object, apiVersion }] : [];
  };
  return {
    ...revision,
    manifest: editManifest(revision.manifest ?? "", move, ctx),
    hooks: hooks.flatMap(({ hook, object }) =>
      !object ? [hook] : move(object).map(({ apiVersion }) => ({
        ...hook,
        manifest: hook.manifest.replaceAll(object.apiVersion, apiVersion),
      }))
    ),
  };
}

/** Helm can neither upgrade nor uninstall a release whose record names an API that is gone. */
export async function storeServedApis(revision: Revision, writer: Writer): Promise<void> {
  const served = await withServedApis(revision, writer);
  if (served === revision) return;
  writer.progress(`rewriting revision ${revision.version}, which names an API that is not served`);
  await writer.kube.apply([recordOf(served)]);
}

/**
 * Records the fields of each custom resource that changes its version under the new one. The server
 * would refuse Helm's apply if the recorded version lacks a field of the new one, or is gone.
 */
export async function recordUnderNewVersions(
  comparisons: readonly Comparison[],
  { kube }: Writer,
): Promise<void> {
  await Promise.all(comparisons.map(async ({ object, uid }) => {
    const { apiVersion } = object;
    const live = uid && apiVersion.includes(".") && await kube.get(refOf(object));
    const owners = live ? ownersOf(live) : [];
    const outdated = owners.filter((owner) => owner.apiVersion !== apiVersion)
      .map(async (owner) => owner.manager === MANAGER || !await kube.servedAs(owner.apiVersion));
    if (!(await Promise.all(outdated)).includes(true)) return;
    const managedFields = owners.map((owner) => ({ ...owner, apiVersion }));
    await kube.patch(refOf(object), { metadata: { managedFields } }, MANAGER);
  }));
}
