import type { EnvSource } from "../model/env_from.ts";
import type { Document } from "./document.ts";

/** A document's checked `spec.envFrom`, with the place of each source. */
export function locateEnvFrom(document: Document, sources: readonly EnvSource[] = []): EnvSource[] {
  return sources.map((source, index) => {
    const location = document.locate(["spec", "envFrom", index]);
    return { ...source, ...(location && { location }) };
  });
}
