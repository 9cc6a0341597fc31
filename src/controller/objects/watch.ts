import { hasCode } from "../../kube/client/api_error.ts";
import type { KubeClient, RequestOptions } from "../../kube/client/client.ts";
import { attempt, problemOf } from "../../model/errors.ts";
import type { Emit } from "../../report/events.ts";
import { keyOf } from "./names.ts";
import { backoff, sleep } from "../../system/retry.ts";
import type { CustomObject } from "./schemas.ts";

export interface WatchOptions {
  path: string;
  query?: RequestOptions["query"];
  /** Keep only each object's metadata. */
  metadataOnly?: boolean;
  /** Not called for the objects of the first list. `now` is absent for one that has gone. */
  onChange(before: CustomObject | undefined, now: CustomObject | undefined): void;
  signal: AbortSignal;
  emit: Emit;
}

/** The objects at `path` by `namespace/name`, kept up to date until `signal` is aborted. */
export async function watchObjects(
  client: KubeClient,
  { path, query, metadataOnly, onChange, signal, emit }: WatchOptions,
): Promise<ReadonlyMap<string, CustomObject>> {
  const objects = new Map<string, CustomObject>();
  const slim = (object: CustomObject): CustomObject => {
    const { apiVersion, kind, metadata: { managedFields: _, ...metadata } } = object;
    return { ...(metadataOnly ? { apiVersion, kind } : object), metadata };
  };
  const update = (key: string, object: CustomObject | undefined): void => {
    const before = objects.get(key);
    if (before?.metadata.resourceVersion === object?.metadata.resourceVersion) return;
    if (object) objects.set(key, slim(object));
    else objects.delete(key);
    onChange(before, objects.get(key));
  };
  const list = (): Promise<{ items: CustomObject[]; resourceVersion: string }> =>
    client.list<CustomObject>(path, { query });

  async function follow(version: string | undefined): Promise<void> {
    for (let failures = 0; !signal.aborted;) {
      try {
        if (version === undefined) {
          const { items, resourceVersion } = await list();
          const listed = new Map(items.map((item) => [keyOf(item), item]));
          for (const key of new Set([...objects.keys(), ...listed.keys()])) {
            update(key, listed.get(key));
          }
          version = resourceVersion;
        }
        const changes = client.watch<CustomObject>(path, version, { query, signal });
        for await (const { type, object } of changes) {
          version = object.metadata.resourceVersion;
          if (type !== "BOOKMARK") update(keyOf(object), type === "DELETED" ? undefined : object);
        }
        failures = 0;
      } catch (error) {
        version = undefined;
        if (++failures > 1 && !signal.aborted && !hasCode(error, 410)) {
          emit({ type: "warning", ...problemOf(error) });
        }
      }
      await sleep(backoff(failures + 1, 250, 30_000), signal).catch(() => {});
    }
  }

  const first = await attempt("Cannot start the controller", list);
  for (const item of first.items) objects.set(keyOf(item), slim(item));
  void follow(first.resourceVersion);
  return objects;
}
