import { resourceDocumentSchema } from "../model/cluster_schema.ts";
import type { SourceFile } from "../model/public_types.ts";
import { checkKind, Document, type Warn } from "./document.ts";

/** The manifest inside a `kind: Resource`. Its lines are counted from its own start. */
export function parseResource(text: string, origin: string, warn?: Warn): SourceFile {
  const document = new Document(text, origin);
  checkKind(document, ["Resource"]);
  const { spec } = document.parse(resourceDocumentSchema, warn);
  return { text: spec.manifest, origin: `${origin}#spec.manifest` };
}
