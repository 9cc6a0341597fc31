import type { Variables } from "../../model/config.ts";
import { isSecret } from "../../model/objects.ts";
import type { Change, FieldChange } from "../../plugin/mod.ts";
import type { DriftReason } from "../../report/events.ts";
import { distinctive } from "../../secrets/policy.ts";
import type { KnownPlan } from "../resources/entry_plan.ts";

/** Whether a rollout may hold this apply. It holds neither a repair nor a rotated secret. */
export function isConfigChange(
  { changes, managed }: Pick<KnownPlan, "changes" | "managed">,
  reason: DriftReason,
  secrets: Variables,
): boolean {
  if (reason === "live drift") return false;
  const isNewVersion = managed?.versions?.some(({ declared, live }) => declared !== live);
  return isNewVersion || !isRotation(changes, secrets);
}

/** Charts put a checksum of their Secrets in a pod's annotations, which then changes too. */
function isRotation(changes: readonly Change[], secrets: Variables): boolean {
  const values = distinctive(secrets).map(([, value]) => value);
  const kindOf = (change: Change, { path, before, after }: FieldChange): string => {
    if (before === undefined || typeof after !== "string") return "other";
    const isSecretData = isSecret({ apiVersion: "", ...change }) && /^data\b/.test(path);
    // All of envFrom counts as secret, even the tag of an image.
    const holdsSecret = !path.endsWith(".image") && values.some((value) => after.includes(value));
    if (isSecretData || holdsSecret) return "secret";
    return /annotations.*checksum/i.test(path) ? "checksum" : "other";
  };
  const kinds = changes.flatMap((change) =>
    change.action === "update" && change.fields?.length
      ? change.fields.map((field) => kindOf(change, field))
      : ["other"]
  );
  return kinds.includes("secret") && !kinds.includes("other");
}
