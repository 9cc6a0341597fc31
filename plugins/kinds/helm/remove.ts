import type { ObjectRef, Reader, RemovalPlan, Writer } from "../../../src/plugin/mod.ts";
import { environment, execHelm, timeoutFlag } from "./command.ts";
import { hookObjects, objectsOf, refOf } from "./objects.ts";
import { isOwnRelease } from "./ownership.ts";
import { listRecords, readHistory } from "./release.ts";
import { storeServedApis } from "./api_versions.ts";
import type { Receipt, Target } from "./spec.ts";

/** Helm uninstalls what the latest revision names, whether or not that revision succeeded. */
export async function planRemoval(receipt: Receipt, ctx: Reader): Promise<RemovalPlan | undefined> {
  const target = targetOf(receipt, ctx);
  const { latest } = await readHistory(target, ctx.kube);
  if (!latest || latest.info.status === "uninstalled") return undefined;
  const located = (refs: ObjectRef[]): ObjectRef[] =>
    refs.map((ref) => ({ namespace: target.namespace, ...ref }));
  const { kept = [], deleted = [] } = Object.groupBy(
    objectsOf(latest.manifest, ctx),
    ({ metadata }) =>
      metadata.annotations?.["helm.sh/resource-policy"]?.trim().toLowerCase() === "keep"
        ? "kept"
        : "deleted",
  );
  // A hook's object holds no data, unless it is a volume.
  const hooks = (latest.hooks ?? []).filter(({ kind }) => kind !== "PersistentVolumeClaim")
    .flatMap((hook) => hookObjects(hook, ctx)).map(refOf);
  return {
    objects: located(deleted.map(refOf)),
    kept: located(kept.map(refOf)),
    incidental: located([...(await listRecords(target, ctx.kube)).map(refOf), ...hooks]),
    ours: isOwnRelease(latest, receipt),
  };
}

export async function remove(receipt: Receipt, writer: Writer): Promise<void> {
  const target = targetOf(receipt, writer);
  const { latest } = await readHistory(target, writer.kube);
  if (latest) await storeServedApis(latest, writer);
  const flags = ["--wait", `--namespace=${target.namespace}`, timeoutFlag(writer.timeoutMs)];
  const env = environment(await writer.temporaryDirectory());
  const { stderr } = await execHelm(["uninstall", ...flags, "--", target.name], env, writer);
  // Helm's exit status is wrong in both directions, so only the cluster can tell.
  if ((await listRecords(target, writer.kube)).length === 0) return;
  throw new Error(`Helm cannot uninstall release ${target.name}`, {
    cause: stderr.trim() || "Helm gave no error, but the release is still there.",
  });
}

function targetOf({ release, namespace }: Receipt, ctx: Reader | Writer): Target {
  return { name: release, namespace: namespace || ctx.defaultNamespace };
}
