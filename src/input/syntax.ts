import { type Event, parseEvents, YAMLException } from "js-yaml";
import type { HyveError } from "../model/errors.ts";
import { formatCount, LIMITS } from "./limits.ts";
import type { SourceText } from "./source_text.ts";
import { checkSize } from "./text.ts";

/** The parser's events for a part of a file, usually one document. */
export interface Section {
  events: Event[];
  /** What the events' offsets refer to. */
  text: string;
  /** Turns such an offset into one of the whole file. */
  inFile(offset: number): number;
}

export const TOO_DEEP = `The nesting is deeper than the limit of ${LIMITS.depth} levels`;

const UNDER_INDENTED = "deficient indentation";
/** How many characters may be parsed again to accept under-indented lines. */
const REPARSE_BUDGET = 100_000_000;

/** One at a time, so that a large bundle never has all its events in memory. */
export function* parseSections(source: SourceText): Generator<Section> {
  const { text } = source;
  checkSize(text.length, source.origin);
  refuseConflictMarkers(source);
  let start = 0;
  for (const end of sectionEnds(text)) {
    yield parseSection(source, start, end);
    start = end;
  }
}

function* sectionEnds(text: string): Generator<number> {
  // A directive belongs to the document after it, so such a file is left whole.
  if (!/^%/m.test(text)) {
    // kubectl also reads JSON objects that simply follow one another.
    const boundary = /^\s*\{/.test(text) ? /\n(?=---\s)|\}\s*\n(?=\{)/g : /\n(?=---\s)/g;
    for (const match of text.matchAll(boundary)) yield match.index + match[0].length;
  }
  yield text.length;
}

/**
 * kubectl accepts any indentation inside brackets and quotes, as in a `]` right under its key.
 * YAML 1.2 does not, so such a line is padded, which cannot change its meaning, and tried again.
 */
function parseSection(source: SourceText, start: number, end: number): Section {
  let text = source.text.slice(start, end);
  refuseTooManySeparators(source, start, text);
  const paddings: { at: number; length: number }[] = [];
  const inFile = (offset: number): number =>
    start + paddings.reduceRight(
      (rest, { at, length }) => rest > at ? Math.max(at, rest - length) : rest,
      offset,
    );
  let firstError: HyveError | undefined;
  for (let budget = REPARSE_BUDGET;; budget -= text.length) {
    try {
      return { events: parseEvents(text, { maxDepth: LIMITS.depth + 10 }), text, inFile };
    } catch (error) {
      if (!(error instanceof YAMLException) || !error.mark) throw error;
      const { position, column } = error.mark;
      firstError ??= syntaxError(source, inFile(position), error.reason);
      if (error.reason !== UNDER_INDENTED || budget < 0) throw firstError;
      const at = position - column;
      const length = 2 * column + 32;
      paddings.push({ at, length });
      text = text.slice(0, at) + " ".repeat(length) + text.slice(at);
    }
  }
}

function syntaxError(source: SourceText, offset: number, reason: string): HyveError {
  const { text } = source;
  if (reason.startsWith("nesting exceeded")) return source.error(offset, TOO_DEEP);
  const lineStart = offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
  const tab = /^ *\t/.exec(text.slice(lineStart, offset + 1));
  if (tab) {
    const at = lineStart + tab[0].length - 1;
    return source.error(at, "Invalid YAML: a tab is used for indentation", "Indent with spaces.");
  }
  if (reason === UNDER_INDENTED || reason.startsWith("unexpected end")) {
    const at = Math.min(offset, text.trimEnd().length);
    return source.error(at, "Invalid YAML: a quote or bracket before this point is not closed");
  }
  // Some reasons end by quoting the file, which may hold a secret.
  const cause = reason.replace(/(: | ").*/s, "");
  const hint = /indentation|mapping/.test(reason)
    ? 'Line each key up with its siblings, and quote a value that holds ": " or starts with a sign.'
    : undefined;
  return source.error(offset, `Invalid YAML: ${cause}`, hint);
}

function refuseConflictMarkers(source: SourceText): void {
  const marker = /(?<=^|\n)(?:<{7}|={7}|>{7})(?:\s|$)/.exec(source.text);
  if (!marker) return;
  throw source.error(
    marker.index,
    "The file has git conflict markers",
    "Resolve the conflict, keeping what both sides added.",
  );
}

function refuseTooManySeparators(source: SourceText, start: number, text: string): void {
  if (text.length <= LIMITS.separators) return;
  const separator = /[,[{]|[-:?](?=\s)/g;
  for (let count = 1; separator.test(text); count++) {
    if (count <= LIMITS.separators) continue;
    const limit = formatCount(LIMITS.separators);
    throw source.error(
      start,
      `The document has more than the limit of ${limit} keys, items and commas`,
      'Split it into several documents with "---".',
    );
  }
}
