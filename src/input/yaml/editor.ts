import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { HyveError } from "../../model/errors.ts";
import { formatPath } from "../conform.ts";
import { Document } from "../document.ts";
import type { List, Mapping, Node } from "./tree.ts";

// Edits cut and paste the text itself, so every other byte stays as its author left it.

type Path = readonly (string | number)[];
type Data = Record<string | number, unknown>;

/** Removes an item's own lines. The comments above and below it stay. */
export function removeItem(text: string, origin: string, path: Path, index: number): string {
  const document = new Document(text, origin);
  const list = document.node(path);
  if (list?.type !== "list" || !list.items[index]) throw refusal(document, path);
  const edited = (list.flow ? removeFlowItem : removeBlockItem)(text, list, index);
  return verified(document, edited, path, (items) => {
    const rest = (items as unknown[]).toSpliced(index, 1);
    return rest.length > 0 || list.flow ? rest : null;
  });
}

/** Sets a key of an existing map to `true`. A new key goes first. */
export function setTrue(text: string, origin: string, path: Path, key: string): string {
  const document = new Document(text, origin);
  const map = document.node(path);
  if (map?.type !== "map") throw refusal(document, path);
  const edited = withTrue(text, map, key);
  return verified(document, edited, path, (fields) => ({ ...fields as Data, [key]: true }));
}

function withTrue(text: string, map: Mapping, name: string): string {
  const pair = map.pairs.find(({ key }) => key.text === name);
  if (pair) {
    const { start } = pair.value.alias ?? pair.value;
    const end = endOf(text, pair.value);
    if (end > start) return splice(text, start, end, "true");
    const colon = text.indexOf(":", pair.key.end) + 1;
    return splice(text, colon, colon, " true");
  }
  const first = map.pairs[0]?.key;
  if (!first) return splice(text, map.start + 1, map.start + 1, `${name}: true`);
  const quoted = map.flow && text[first.start] === '"';
  const field = `${quoted ? `"${name}"` : name}: true${map.flow ? "," : ""}`;
  const indent = text.slice(lineStart(text, first.start), first.start);
  if (map.flow && indent.trim()) return splice(text, first.start, first.start, `${field} `);
  // Comments above the first key are about that key, so they stay with it.
  let at = lineStart(text, first.start);
  while (at > 0 && /^\s*#/.test(text.slice(lineStart(text, at - 1), at))) {
    at = lineStart(text, at - 1);
  }
  return splice(text, at, at, indent + field + (text.includes("\r\n") ? "\r\n" : "\n"));
}

function removeBlockItem(text: string, list: List, index: number): string {
  const item = list.items[index]!;
  const previous = list.items[index - 1];
  const dash = previous ? skipBlank(text, endOf(text, previous)) : list.start;
  const start = lineStart(text, dash);
  const end = lineEnd(text, endOf(text, item) - 1);
  // A file that had no final line end does not gain one, unless a block scalar needs it.
  const above = text.slice(0, start);
  const trim = text[end - 1] !== "\n" && !(previous && endOf(text, previous) === start);
  return (trim ? above.replace(/\r?\n$/, "") : above) + text.slice(end);
}

function removeFlowItem(text: string, list: List, index: number): string {
  const previous = list.items[index - 1];
  const commaBefore = previous ? skipBlank(text, endOf(text, previous)) : list.start;
  const start = skipBlank(text, commaBefore + 1);
  const end = endOf(text, list.items[index]!);
  const next = skipBlank(text, end);
  if (text[next] === ",") return cut(text, start, next + 1);
  // JSON allows no comma after the last item.
  if (!previous) return cut(text, start, end);
  if (!text.slice(commaBefore, start).includes("\n")) return splice(text, commaBefore, end, "");
  return splice(cut(text, start, end), commaBefore, commaBefore + 1, "");
}

/** Removes a stretch with the spaces after it, or with its lines if they hold nothing else. */
function cut(text: string, start: number, end: number): string {
  const [from, to] = [lineStart(text, start), lineEnd(text, end)];
  const after = text.slice(end, to);
  if (!text.slice(from, start).trim() && /^\s*(?:#|$)/.test(after)) {
    return splice(text, from, to, "");
  }
  return splice(text, start, end + /^ *(?![ #])|/.exec(after)![0].length, "");
}

function endOf(text: string, node: Node): number {
  if (node.alias) return node.alias.end;
  if (node.type === "scalar") return node.end;
  const last = node.type === "list" ? node.items.at(-1) : node.pairs.at(-1)?.value;
  const end = last ? endOf(text, last) : node.start + 1;
  return node.flow ? skipBlank(text, end, ",:") + 1 : end;
}

/** Skips spaces, comments and the characters of `also`. A colon ends a key with no value. */
function skipBlank(text: string, offset: number, also = ":"): number {
  const blank = new RegExp(`(?:[\\s${also}]+|#[^\\n]*)*`, "y");
  blank.lastIndex = offset;
  blank.test(text);
  return blank.lastIndex;
}

function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}

function lineEnd(text: string, offset: number): number {
  return text.indexOf("\n", offset) + 1 || text.length;
}

function splice(text: string, start: number, end: number, insertion: string): string {
  return text.slice(0, start) + insertion + text.slice(end);
}

/** An edit counts only if the new text means the old, with just that one change. */
function verified(
  document: Document,
  edited: string,
  path: Path,
  change: (old: unknown) => unknown,
): string {
  const expected = { root: document.input(z.unknown()) };
  const steps = ["root", ...path];
  const parent = steps.slice(0, -1).reduce((data: Data, step) => data[step] as Data, expected);
  parent[steps.at(-1)!] = change(parent[steps.at(-1)!]);
  try {
    const actual = new Document(edited, document.origin).input(z.unknown());
    if (isDeepStrictEqual(actual, expected.root)) return edited;
  } catch (error) {
    if (!(error instanceof HyveError)) throw error;
  }
  throw refusal(document, path);
}

function refusal(document: Document, path: Path): HyveError {
  return new HyveError(`Cannot edit ${formatPath(path)} without changing something else`, {
    location: document.locate(path),
    hint: "Make the change by hand. Other parts of the file may refer to an anchor here.",
  });
}
