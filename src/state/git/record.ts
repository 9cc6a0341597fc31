// The files of a state branch, besides the state itself.
import * as z from "zod";
import { Document } from "../../input/document.ts";
import { refuseLaterVersion } from "../../input/version.ts";

export const BRANCH_VERSION = 1;

const lockSchema = z.looseObject({
  /** Tells two runs apart that describe themselves alike. */
  id: z.string(),
  holder: z.string(),
  expiresAt: z.iso.datetime(),
});

/** branch.json, which marks a branch as Hyve's. */
const headerSchema = z.looseObject({
  version: z.number().int(),
  /** Of the Hyve repository, from the top of the git repository. */
  directory: z.string(),
  lock: lockSchema.optional(),
  /** The state has been migrated, and what is here is only a copy. */
  movedTo: z.literal("files").optional(),
});

/** applied.json. One run writes the same file to each branch that it changes. */
const appliedSchema = z.looseObject({
  commit: z.string().regex(/^[\da-f]{40,64}$/),
  committedAt: z.iso.datetime(),
  /** All that the run checked. Those with nothing to do have no record of their own of it. */
  clusters: z.array(z.string()),
});

export type Header = z.infer<typeof headerSchema>;
export type Applied = z.infer<typeof appliedSchema>;

export function parseHeader(text: string, origin: string): Header {
  const document = new Document(text, origin);
  refuseLaterVersion(document, BRANCH_VERSION);
  return document.parse(headerSchema);
}

export function parseApplied(text: string, origin: string): Applied {
  return new Document(text, origin).parse(appliedSchema);
}

export function formatRecord(record: Header | Applied): string {
  return `${JSON.stringify(record, null, 2)}\n`;
}
