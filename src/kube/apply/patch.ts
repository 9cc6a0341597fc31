import { FIELD_MANAGER } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import { APPLY_PATCH, notKubernetes } from "../client/client.ts";
import { objectPath, type Resource } from "../client/paths.ts";
import type { RetryOptions } from "../client/retry.ts";
import type { Session } from "../read/session.ts";

/** The one server-side apply, so that a dry run and the real write cannot differ. */
export async function serverSideApply(
  { client, live }: Session,
  resource: Resource,
  body: KubeObject,
  { dryRun, ...retry }: RetryOptions & { dryRun?: "All" },
): Promise<KubeObject> {
  const path = objectPath(resource, body.metadata);
  const reply = await client.request("PATCH", path, {
    query: { fieldManager: FIELD_MANAGER, force: true, fieldValidation: "Strict", dryRun },
    contentType: APPLY_PATCH,
    body,
    ...retry,
  });
  if (!reply.metadata?.name) throw notKubernetes("PATCH", path);
  return live.seen(reply);
}
