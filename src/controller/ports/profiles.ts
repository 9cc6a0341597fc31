import { Document } from "../../input/document.ts";
import { type Profile, type Profiles, readProfile } from "../../input/profiles/profile.ts";
import { candidates } from "../objects/names.ts";
import { asDocument, type CustomObject } from "../objects/schemas.ts";

/** The watch replaces an object when it changes, so each version is parsed once. */
const parsed = new WeakMap<CustomObject, Profile>();

/** The Profiles of a cluster's own namespace. Each name that is tried goes in `tried`. */
export function profilesOf(
  { metadata: { namespace, labels } }: CustomObject,
  all: ReadonlyMap<string, CustomObject>,
  tried: Map<string, CustomObject | undefined>,
): Profiles {
  return {
    get(reference): Profile | undefined {
      for (const name of candidates(reference, labels)) {
        const object = all.get(`${namespace}/${name}`);
        tried.set(name, object);
        if (!object) continue;
        const open = (): Document => Document.fromValue(asDocument(object), `Profile ${name}`);
        return parsed.getOrInsertComputed(object, () => readProfile(name, open));
      }
      return undefined;
    },
    names: () =>
      [...all.values()].flatMap(({ metadata }) =>
        metadata.namespace === namespace ? [metadata.name] : []
      ),
    hintFor: () => `Create a Profile of that name in the namespace ${namespace}.`,
  };
}
