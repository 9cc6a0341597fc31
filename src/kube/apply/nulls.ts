import { isCrd, isCustom, isRecord } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";

/** The fields of built-in kinds that are maps, where a key with no value is still a key. */
const MAPS = new Set([
  ...["labels", "annotations", "matchLabels", "selector", "nodeSelector"],
  ...["data", "binaryData", "stringData", "parameters", "options", "volumeAttributes"],
  ...["limits", "requests", "hard", "capacity", "overhead"],
]);

/**
 * A field that is left blank, such as `ingressClassName:`, declares nothing. Sent as null, it would
 * erase what the server or a controller put there. A custom resource may give null a meaning.
 */
export function withoutNulls(object: KubeObject): KubeObject {
  return isCustom(object) || isCrd(object) ? object : strip(object) as KubeObject;
}

/** Gives `value` itself if it has no null. */
function strip(value: unknown): unknown {
  if (Array.isArray(value)) {
    const items = value.map(strip);
    return items.every((item, at) => item === value[at]) ? value : items;
  }
  if (!isRecord(value)) return value;
  const fields = Object.entries(value)
    .map(([key, child]) => [key, MAPS.has(key) ? child : strip(child)] as const);
  if (fields.every(([key, child]) => child !== null && child === value[key])) return value;
  return Object.fromEntries(fields.filter(([, child]) => child !== null));
}
