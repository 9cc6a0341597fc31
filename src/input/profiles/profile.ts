import { profileDocumentSchema } from "../../model/cluster_schema.ts";
import { type Problem, problemsOf } from "../../model/errors.ts";
import { checkKind, type Document } from "../document.ts";
import { checkListsInPlace } from "../entries.ts";
import { type Layer, readLayer } from "./layer.ts";

/** A profile as far as it could be read. It is parsed once, whatever number of clusters use it. */
export interface Profile {
  /** Absent when there are problems. */
  layer?: Layer;
  problems: readonly Problem[];
  warnings: readonly Problem[];
}

/** The profiles that a definition can name. */
export interface Profiles {
  get(name: string): Profile | undefined;
  names(): string[];
  /** What to do about one that does not exist. */
  hintFor(name: string): string;
}

export const NO_PROFILES: Profiles = {
  get: () => undefined,
  names: () => [],
  hintFor: () => "Profiles cannot be used here.",
};

/** `open` may throw, as for a file that is not YAML. */
export function readProfile(name: string, open: () => Document): Profile {
  const warnings: Problem[] = [];
  try {
    const document = open();
    checkKind(document, ["Profile"]);
    // An ignored key could hide entries, which would be pruned from a whole fleet.
    const parsed = document.check(profileDocumentSchema, [], { strict: true });
    if (parsed && parsed.metadata.name !== name) {
      const message = `The profile is named "${parsed.metadata.name}", and its file "${name}"`;
      document.fail(["metadata", "name"], message, "Give both the same name.");
    }
    checkListsInPlace(document);
    const layer = readLayer(document);
    document.finish((warning) => warnings.push(warning));
    return { layer, problems: [], warnings };
  } catch (error) {
    return { problems: problemsOf(error), warnings };
  }
}
