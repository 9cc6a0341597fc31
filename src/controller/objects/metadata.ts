// Edits of an object's metadata. One that changes nothing gives an equal object, and so no write.
import { FINALIZER } from "./names.ts";
import type { CustomObject } from "./schemas.ts";

export function hasFinalizer({ metadata }: CustomObject): boolean {
  return metadata.finalizers?.includes(FINALIZER) ?? false;
}

export function withFinalizer(object: CustomObject): CustomObject {
  if (hasFinalizer(object)) return object;
  const finalizers = [...object.metadata.finalizers ?? [], FINALIZER];
  return { ...object, metadata: { ...object.metadata, finalizers } };
}

export function withoutFinalizer(object: CustomObject): CustomObject {
  const finalizers = object.metadata.finalizers?.filter((name) => name !== FINALIZER);
  return { ...object, metadata: { ...object.metadata, finalizers } };
}

export function isAnnotated({ metadata }: CustomObject, key: string): boolean {
  return metadata.annotations?.[key] === "true";
}

export function withoutAnnotations(object: CustomObject, ...keys: string[]): CustomObject {
  const { annotations: all } = object.metadata;
  const annotations = all &&
    Object.fromEntries(Object.entries(all).filter(([key]) => !keys.includes(key)));
  return { ...object, metadata: { ...object.metadata, annotations } };
}
