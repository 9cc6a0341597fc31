// An override's annotation holds until a cycle has succeeded with it, and is then removed.
import { type Override, OVERRIDES, type Overrides } from "../model/overrides.ts";
import { isAnnotated, withoutAnnotations } from "./objects/metadata.ts";
import type { CustomObject } from "./objects/schemas.ts";

const KEYS = Object.keys(OVERRIDES) as Override[];

export function overridesOf(object: CustomObject): Overrides {
  const set = KEYS.filter((key) => isAnnotated(object, annotationOf(key)));
  return Object.fromEntries(set.map((key) => [key, true]));
}

export function withoutOverrides(object: CustomObject, used: Overrides): CustomObject {
  return withoutAnnotations(object, ...KEYS.filter((key) => used[key]).map(annotationOf));
}

function annotationOf(key: Override): string {
  return `hyve.io/${OVERRIDES[key].name}`;
}
