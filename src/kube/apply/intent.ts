import { Buffer } from "node:buffer";
import { isRecord, isSecret, refOf } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import type { FieldOptions } from "../contract.ts";
import { heldPaths, holdLiveValues } from "./ignore.ts";
import { withoutNulls } from "./nulls.ts";
import { omit, recordAt, type Steps } from "../json.ts";

/** Lists the keys that Hyve declared in a Secret or ConfigMap, so that it knows what to remove. */
export const DECLARED_KEYS = "hyve.io/keys";
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** All of an object's annotations must fit in 256 kB. */
const MAX_KEYS_LENGTH = 100_000;

/** What a manifest saved with `kubectl get` has, and an apply must not. */
const SERVER_METADATA = [
  "creationTimestamp",
  "deletionGracePeriodSeconds",
  "deletionTimestamp",
  "generation",
  "managedFields",
  "resourceVersion",
  "selfLink",
  "uid",
];

/** A declared object in the one form that compare, apply and the verification cache share. */
export interface Intent {
  object: KubeObject;
  /** The fields that keep their live values. */
  held: Steps[];
  /** Another tool writes it. */
  foreign: boolean;
  /** Hyve does not take over what `kubectl apply` wrote. */
  keepsOtherFields: boolean;
}

export function intentOf(
  declared: KubeObject,
  { ignore, keepsOtherFields: keeps, foreign = false }: FieldOptions & { foreign?: boolean },
): Intent {
  const object = withoutServerMetadata(withoutStringData(declared));
  const keepsOtherFields = keeps?.(refOf(object)) ?? false;
  return { object, held: heldPaths(object, ignore), foreign, keepsOtherFields };
}

/** The object with the live values of its held fields. */
export function withLiveValues({ object, held }: Intent, live: KubeObject | undefined): KubeObject {
  if (!live || held.length === 0) return object;
  return withoutServerMetadata(holdLiveValues(object, live, held));
}

/** What is sent to the server, in a dry run and for real. */
export function bodyOf(intent: Intent, live: KubeObject | undefined): KubeObject {
  const body = withoutNulls(withLiveValues(intent, live));
  const keys = dataFields(body).flatMap((field) => Object.keys(recordAt(intent.object, field)))
    .sort().join(",");
  if (intent.foreign || keys === "" || keys.length > MAX_KEYS_LENGTH) return body;
  const annotations = { ...body.metadata.annotations, [DECLARED_KEYS]: keys };
  return { ...body, metadata: { ...body.metadata, annotations } };
}

/** The fields that hold a Secret's or a ConfigMap's keys. Other kinds have none. */
export function dataFields(object: KubeObject): string[] {
  if (isSecret(object)) return ["data"];
  return object.apiVersion === "v1" && object.kind === "ConfigMap" ? ["data", "binaryData"] : [];
}

function withoutServerMetadata(object: KubeObject): KubeObject {
  const metadata = omit(object.metadata, SERVER_METADATA);
  if (isRecord(metadata.annotations)) {
    metadata.annotations = omit(metadata.annotations, [LAST_APPLIED, DECLARED_KEYS]);
  }
  return { ...object, metadata };
}

/** The server never removes a key that came through `stringData`, so it is sent as `data`. */
function withoutStringData(object: KubeObject): KubeObject {
  if (!isSecret(object) || object.stringData === undefined) return object;
  const [data, stringData] = [object.data ?? {}, object.stringData ?? {}];
  if (!isRecord(data) || !isRecord(stringData)) return object;
  const entries = Object.entries(stringData).map(([key, value]) => [key, value ?? ""]);
  // What is malformed is left for the server to refuse.
  if (entries.some(([, value]) => typeof value !== "string")) return object;
  const encoded = entries.map(([key, text]) => [key, Buffer.from(`${text}`).toString("base64")]);
  return { ...omit(object, ["stringData"]), data: { ...data, ...Object.fromEntries(encoded) } };
}
