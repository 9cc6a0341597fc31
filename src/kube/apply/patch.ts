import { FIELD_MANAGER } from "../../model/objects.ts";
import type { KubeObject, ObjectRef } from "../../plugin/mod.ts";
import { ApiError } from "../client/api_error.ts";
import { notServed } from "../client/discovery.ts";
import { addressOf } from "../read/read.ts";
import { failure } from "./refusal.ts";
import { APPLY_PATCH, notKubernetes } from "../client/client.ts";
import { objectPath, type Resource } from "../client/paths.ts";
import type { RetryOptions } from "../client/retry.ts";
import type { Session } from "../read/session.ts";
import { inPresentVersion, mayBeOfOtherVersion, withoutDropped } from "./versions.ts";

/** The one server-side apply, so that a dry run and the real write cannot differ. */
export async function serverSideApply(
  { client, live }: Session,
  resource: Resource,
  body: KubeObject,
  { dryRun, manager = FIELD_MANAGER, ...retry }: RetryOptions & {
    dryRun?: "All";
    manager?: string;
  },
): Promise<KubeObject> {
  const path = objectPath(resource, body.metadata);
  const query = { fieldManager: manager, fieldValidation: "Strict", dryRun };
  const merge = (patch: object): Promise<KubeObject> =>
    client.request("PATCH", path, { query, body: patch, ...retry });
  const apply = (object: KubeObject): Promise<KubeObject> =>
    client.request("PATCH", path, {
      query: { ...query, force: true },
      contentType: APPLY_PATCH,
      body: object,
      ...retry,
    });
  const reply = await apply(body).catch(async (error: unknown) => {
    const current = mayBeOfOtherVersion(error, body) && await live.get(resource, body.metadata);
    const managedFields = current && inPresentVersion(current);
    if (!current || !managedFields) throw error;
    // A dry run cannot rewrite that record first, and a merge patch does not need it.
    if (dryRun) return withoutDropped(await merge(body), current, body, manager);
    const basedOn = body.metadata.resourceVersion ?? current.metadata.resourceVersion;
    const { metadata } = await merge({ metadata: { resourceVersion: basedOn, managedFields } });
    const { resourceVersion } = metadata;
    return await apply({ ...body, metadata: { ...body.metadata, resourceVersion } });
  });
  if (!reply.metadata?.name) throw notKubernetes("PATCH", path);
  return live.seen(reply);
}

/** Unlike an apply, a merge patch replaces lists whole. */
export async function mergePatch(
  session: Session,
  ref: ObjectRef,
  patch: object,
  { manager, timeoutMs }: { manager: string; timeoutMs: number },
): Promise<KubeObject> {
  const { client, discovery, live } = session;
  const resource = await discovery.resource(ref);
  if (!resource) throw await notServed(discovery, ref);
  const address = addressOf(session, resource, ref);
  const reply = await client.request("PATCH", objectPath(resource, address), {
    query: { fieldManager: manager },
    body: patch,
    retryTimeoutMs: timeoutMs,
  }).catch((error: unknown) => {
    const { apiVersion, kind } = ref;
    throw error instanceof ApiError
      ? failure("patch", { apiVersion, kind, metadata: { ...address } }, error)
      : error;
  });
  live.wrote(resource, reply);
  return live.seen(reply);
}
