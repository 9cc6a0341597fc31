import type * as z from "zod";
import { InputError, type Location, type Problem } from "../model/errors.ts";
import type { Hint } from "../model/hints.ts";
import type { Place } from "../model/yaml/nodes.ts";
import { conform, type ConformOptions, type Findings, pairsOf, type Path } from "./conform.ts";
import { fieldErrors, wordIssue } from "./issues.ts";
import { editDistance } from "./nearest.ts";
import { SourceText } from "./yaml/source_text.ts";
import { readText } from "./text.ts";
import { isNull, type Node, type Pair, parseTrees } from "./yaml/tree.ts";

export type Warn = (problem: Problem) => void;

interface Located {
  origin: string;
  offset: number;
  problem: Problem;
}

/** More than this in one file would only bury the first. */
const MOST_PROBLEMS = 100;

/** Reads one YAML document. The error lists everything that is wrong with it. */
export function parseDocument<T>(
  text: string,
  origin: string,
  schema: z.ZodType<T>,
  warn?: Warn,
): T {
  return new Document(text, origin).parse(schema, warn);
}

export async function readDocument<T>(
  path: string,
  origin: string,
  schema: z.ZodType<T>,
  warn?: Warn,
): Promise<T> {
  return parseDocument(await readText(path, origin), origin, schema, warn);
}

/** Stops at a file that is something else altogether, whose every key would be an error. */
export function checkKind(document: Document, kinds: [string, ...string[]]): void {
  const kind = document.text(["kind"]);
  if (!document.root) {
    document.fail([], "The file is empty", `Write a ${kinds[0]} in it, or remove it.`);
  } else if (kind && kinds.every((known) => editDistance(kind, known) > 2)) {
    const hint = "Move the file out of this directory, or correct its kind.";
    document.fail(["kind"], `Expected kind ${kinds[0]}, found ${JSON.stringify(kind)}`, hint);
  } else return;
  document.finish();
}

/** A document that is checked in several steps, and knows where each of its fields is. */
export class Document {
  #root: Node | undefined;
  readonly #source: SourceText;
  /** The documents that its nodes come from, by their origin, if that is not its own text. */
  #parts: ReadonlyMap<string, Document> | undefined;
  #errors = new Map<string, Located>();
  #warnings = new Map<string, Located>();
  readonly #findings: Findings;
  #located = true;

  /** Throws if the text is not YAML. */
  constructor(text: string, readonly origin: string) {
    const source = this.#source = new SourceText(text, origin);
    const [root, second] = parseTrees(source);
    if (second) {
      const hint = "Move each further document to a file of its own.";
      throw source.error(second.start, "The file has more than one YAML document", hint);
    }
    this.#root = root;
    this.#findings = {
      sourceOf: (place) => this.#holder(place).#source,
      error: (...finding) => this.#record(this.#errors, ...finding),
      warning: (...finding) => this.#record(this.#warnings, ...finding),
    };
  }

  /** Absent when the file is empty. */
  get root(): Node | undefined {
    return this.#root;
  }

  get sourceText(): string {
    return this.#source.text;
  }

  /** For JSON that is no file, such as a custom resource. Its problems have no location. */
  static fromValue(value: unknown, origin: string): Document {
    const document = new Document(JSON.stringify(value), origin);
    document.#located = false;
    return document;
  }

  /** A document made of the nodes of `parts`. Its problems are recorded in this one. */
  view(root: Node | undefined, parts: ReadonlyMap<string, Document>): Document {
    const view = new Document("", this.origin);
    view.#root = root;
    view.#parts = parts;
    view.#errors = this.#errors;
    view.#warnings = this.#warnings;
    return view;
  }

  /** Checks the whole against `schema`, and ends as `finish` does. */
  parse<T>(schema: z.ZodType<T>, warn?: Warn): T {
    const value = this.check(schema);
    this.finish(warn);
    return value as T;
  }

  /** The part at `path`, or `undefined` with its problems recorded. */
  check<T>(schema: z.ZodType<T>, path: Path = [], options?: ConformOptions): T | undefined {
    const input = this.input(schema, path, options);
    // Compiling a parser costs more than it saves on a schema that is used a few times.
    const result = schema.safeParse(input, { error: wordIssue, reportInput: true, jitless: true });
    for (const issue of result.error?.issues.slice(0, MOST_PROBLEMS) ?? []) {
      for (const found of fieldErrors(issue, path)) {
        this.fail(found.path, found.message, found.hint);
      }
    }
    return result.data;
  }

  /** The part at `path`, or `undefined` if it is not valid. No problem is recorded. */
  ifValid<T>(schema: z.ZodType<T>, path: Path): T | undefined {
    const node = this.node(path);
    let isValid = true;
    const findings = { ...this.#findings, error: () => isValid = false, warning: () => {} };
    const result = schema.safeParse(node && conform(node, schema, path, findings), {
      jitless: true,
    });
    return isValid ? result.data : undefined;
  }

  /** The part at `path` as it goes into `schema`: unchecked, with no default or transform. */
  input(schema: z.ZodType, path: Path = [], options?: ConformOptions): unknown {
    const node = this.node(path);
    if (node) return conform(node, schema, path, { ...this.#findings, ...options });
    return path.length === 0 ? {} : undefined;
  }

  node(path: Path): Node | undefined {
    return path.reduce(
      (node: Node | undefined, step) =>
        node?.type === "list"
          ? node.items[Number(step)]
          : this.pairs(node).get(String(step))?.value,
      this.root,
    );
  }

  /** A scalar's text as written, whether or not the document is valid. */
  text(path: Path): string | undefined {
    const node = this.node(path);
    return node?.type === "scalar" ? node.text : undefined;
  }

  /** Whether a field is there and is not blank. */
  has(path: Path): boolean {
    const node = this.node(path);
    return node?.type === "scalar" ? node.text !== "" && !isNull(node) : node !== undefined;
  }

  keys(path: Path): string[] {
    return [...this.pairs(this.node(path)).keys()];
  }

  /** The path of each item of a list. */
  items(path: Path): Path[] {
    const node = this.node(path);
    return node?.type === "list" ? node.items.map((_, index) => [...path, index]) : [];
  }

  /** Where a field is, or for one that is missing, the nearest around it. */
  locate(path: Path): Location | undefined {
    const place = this.#places(path).value;
    const holder = this.#holder(place);
    return holder.#located ? holder.#source.locate(place.start) : undefined;
  }

  fail(path: Path, message: string, hint?: Hint): void {
    this.#findings.error(this.#places(path).value, message, hint);
  }

  failAt(place: Place, message: string, hint?: Hint): void {
    this.#findings.error(place, message, hint);
  }

  warnAt(place: Place, message: string, hint?: Hint): void {
    this.#findings.warning(place, message, hint);
  }

  warn(path: Path, message: string, hint?: Hint): void {
    this.#findings.warning(this.#places(path).key, message, hint);
  }

  /** Hands over the warnings, then throws if there were errors. Both come in the file's order. */
  finish(warn?: Warn): void {
    const at = ({ origin, offset }: Located): string => `${origin} ${offset}`;
    const failed = new Set(this.#errors.values().map(at));
    const warnings = [...this.#warnings.values()].filter((warning) => !failed.has(at(warning)));
    if (warn) inOrder(warnings).forEach((problem) => warn(problem));
    const [first, ...rest] = inOrder([...this.#errors.values()]);
    if (first) throw new InputError([first, ...rest]);
  }

  /** Follows `path` as far as it goes, also through a key that is misspelt. */
  #places(path: Path): { key: Place; value: Place } {
    let node = this.root;
    let key: Place = node ?? { start: 0 };
    for (const step of path) {
      const pairs = this.pairs(node);
      const pair = pairs.get(String(step)) ??
        pairs.values().find(({ key }) => editDistance(key.text, String(step)) <= 1);
      const next = node?.type === "list" ? node.items[Number(step)] : pair?.value;
      if (!next) break;
      node = next;
      key = pair?.key ?? next.alias ?? next;
    }
    // A block's value starts on a later line, so its key is the better place to show.
    const inline = node?.type === "scalar" && node.end > node.start && !node.text.includes("\n");
    return { key, value: inline || node?.standIn ? node! : key };
  }

  #holder(place: Place): Document {
    const part = this.#parts?.get(place.origin ?? this.origin);
    return part ? part.#holder(place) : this;
  }

  /** A map's pairs, with its merge keys resolved. */
  pairs(node: Node | undefined): ReadonlyMap<string, Pair> {
    return node?.type === "map" ? pairsOf(node, this.#findings) : new Map();
  }

  #record(list: Map<string, Located>, place: Place, message: string, hint?: Hint): void {
    if (list.size >= MOST_PROBLEMS || place.standIn) return;
    const holder = this.#holder(place);
    const [{ origin }, offset] = [holder, place.start];
    const problem = holder.#located
      ? holder.#source.error(offset, message, hint).problem
      : { message: `${origin}: ${message}`, ...(hint && { hint }) };
    list.set(`${origin} ${offset} ${message}`, { origin, offset, problem });
  }
}

function inOrder(found: Located[]): Problem[] {
  return found.toSorted((a, b) =>
    a.origin === b.origin ? a.offset - b.offset : a.origin < b.origin ? -1 : 1
  ).map(({ problem }) => problem);
}
