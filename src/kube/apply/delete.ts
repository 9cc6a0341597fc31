import { formatDuration } from "../../model/duration.ts";
import { attempt, HyveError } from "../../model/errors.ts";
import { describeObject, isContainer, isCrd, isNamespace, refOf } from "../../model/objects.ts";
import type { KubeObject, ObjectRef } from "../../plugin/mod.ts";
import { ApiError, hasCode } from "../client/api_error.ts";
import { at, listAt } from "../json.ts";
import { objectPath, type Resource } from "../client/paths.ts";
import { addressOf, currentResource } from "../read/read.ts";
import { poll } from "../../system/retry.ts";
import type { Session } from "../read/session.ts";
import { QUIET_MS } from "./wait.ts";

/** Succeeds when the object is gone, or when another with a new UID has taken its name. */
export function remove(
  session: Session,
  ref: ObjectRef & { uid?: string },
  timeoutMs: number,
): Promise<void> {
  return attempt(`Cannot delete ${describeObject(ref)}`, async () => {
    const resource = await currentResource(session, ref);
    if (!resource) return;
    const address = addressOf(session, resource, ref);
    const live = await session.live.get(resource, address);
    const uid = live?.metadata.uid;
    if (!live || (ref.uid && ref.uid !== uid)) return;
    try {
      await session.client.request("DELETE", objectPath(resource, address), {
        body: { propagationPolicy: "Background", preconditions: { uid } },
        retryTimeoutMs: timeoutMs,
      });
    } catch (error) {
      // A conflict is a new UID, or a Namespace that is already on its way. The wait tells which.
      const gone = error instanceof ApiError && error.isAbsent(resource.plural, ref.name);
      if (!gone && !hasCode(error, 409)) throw error;
    }
    await waitUntilGone(session, resource, live, timeoutMs);
  });
}

export async function waitUntilGone(
  session: Session,
  resource: Resource,
  object: KubeObject,
  timeoutMs: number,
): Promise<void> {
  let live: KubeObject | undefined;
  let announced = false;
  try {
    for await (const { elapsedMs } of poll(session.client.signal, timeoutMs)) {
      live = await session.live.get(resource, object.metadata);
      if (!live || live.metadata.uid !== object.metadata.uid) return;
      if (!announced && elapsedMs > QUIET_MS) {
        announced = true;
        const message = `Waiting for ${describeObject(refOf(live))} to be deleted${heldBy(live)}`;
        session.reporter.emit({ type: "progress", message });
      }
    }
    throw stuck(live ?? object, timeoutMs);
  } finally {
    // A deletion takes other objects with it, and that of a CRD a whole kind.
    session.live.forget();
    if (isCrd(object)) session.discovery.forget();
  }
}

/** Such as ` (held by finalizer example.com/backup)`, or nothing. */
export function heldBy(live: KubeObject): string {
  const finalizers = [
    ...listAt(live.metadata, "finalizers"),
    ...isNamespace(live) ? listAt(live, "spec", "finalizers") : [],
  ];
  if (finalizers.length === 0) return "";
  return ` (held by finalizer${finalizers.length > 1 ? "s" : ""} ${finalizers.join(", ")})`;
}

function stuck(live: KubeObject, timeoutMs: number): HyveError {
  // These name what is left inside a Namespace or of a CRD, and the finalizers of that.
  const detail = listAt(isContainer(live) ? live : {}, "status", "conditions")
    .filter((item) => at(item, "status") === "True")
    .filter((item) => /Remaining|Failure|Terminating/.test(String(at(item, "type"))))
    .map((item) => at(item, "message")).join("\n");
  return new HyveError(
    `it is still being deleted after ${formatDuration(timeoutMs)}${heldBy(live)}`,
    {
      ...(detail && { detail }),
      hint: "Let the finalizer's controller finish, or remove the finalizer. Then run again.",
    },
  );
}
