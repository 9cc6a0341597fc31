import type * as z from "zod";
import { InputError, type Location, type Problem } from "../model/errors.ts";
import type { Hint } from "../model/hints.ts";
import { conform, type Findings, pairsOf, type Path } from "./conform.ts";
import { fieldErrors, wordIssue } from "./issues.ts";
import { editDistance } from "./nearest.ts";
import { SourceText } from "./yaml/source_text.ts";
import { readText } from "./text.ts";
import { isNull, type Node, type Pair, parseTrees } from "./yaml/tree.ts";

export type Warn = (problem: Problem) => void;

interface Located {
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

/** A document that is checked in several steps, and knows where each of its fields is. */
export class Document {
  /** Absent when the file is empty. */
  readonly root: Node | undefined;
  readonly #source: SourceText;
  readonly #errors = new Map<string, Located>();
  readonly #warnings = new Map<string, Located>();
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
    this.root = root;
    this.#findings = {
      source,
      error: (...finding) => this.#record(this.#errors, ...finding),
      warning: (...finding) => this.#record(this.#warnings, ...finding),
    };
  }

  /** For JSON that is no file, such as a custom resource. Its problems have no location. */
  static fromValue(value: unknown, origin: string): Document {
    const document = new Document(JSON.stringify(value), origin);
    document.#located = false;
    return document;
  }

  /** Checks the whole against `schema`, and ends as `finish` does. */
  parse<T>(schema: z.ZodType<T>, warn?: Warn): T {
    const value = this.check(schema);
    this.finish(warn);
    return value as T;
  }

  /** The part at `path`, or `undefined` with its problems recorded. */
  check<T>(schema: z.ZodType<T>, path: Path = []): T | undefined {
    const input = this.input(schema, path);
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
    const findings = { source: this.#source, error: () => isValid = false, warning: () => {} };
    const result = schema.safeParse(node && conform(node, schema, path, findings), {
      jitless: true,
    });
    return isValid ? result.data : undefined;
  }

  /** The part at `path` as it goes into `schema`: unchecked, with no default or transform. */
  input(schema: z.ZodType, path: Path = []): unknown {
    const node = this.node(path);
    if (node) return conform(node, schema, path, this.#findings);
    return path.length === 0 ? {} : undefined;
  }

  node(path: Path): Node | undefined {
    return path.reduce(
      (node: Node | undefined, step) =>
        node?.type === "list"
          ? node.items[Number(step)]
          : this.#pairs(node).get(String(step))?.value,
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
    return [...this.#pairs(this.node(path)).keys()];
  }

  /** The path of each item of a list. */
  items(path: Path): Path[] {
    const node = this.node(path);
    return node?.type === "list" ? node.items.map((_, index) => [...path, index]) : [];
  }

  /** Where a field is, or for one that is missing, the nearest around it. */
  locate(path: Path): Location | undefined {
    return this.#located ? this.#source.locate(this.#offsets(path).value) : undefined;
  }

  fail(path: Path, message: string, hint?: Hint): void {
    this.#findings.error(this.#offsets(path).value, message, hint);
  }

  warn(path: Path, message: string, hint?: Hint): void {
    this.#findings.warning(this.#offsets(path).key, message, hint);
  }

  /** Hands over the warnings, then throws if there were errors. Both come in the file's order. */
  finish(warn?: Warn): void {
    const failed = new Set([...this.#errors.values()].map(({ offset }) => offset));
    const warnings = [...this.#warnings.values()].filter(({ offset }) => !failed.has(offset));
    if (warn) inOrder(warnings).forEach((problem) => warn(problem));
    const [first, ...rest] = inOrder([...this.#errors.values()]);
    if (first) throw new InputError([first, ...rest]);
  }

  /** Follows `path` as far as it goes, also through a key that is misspelt. */
  #offsets(path: Path): { key: number; value: number } {
    let node = this.root;
    let key = node?.start ?? 0;
    for (const step of path) {
      const pairs = this.#pairs(node);
      const pair = pairs.get(String(step)) ??
        pairs.values().find(({ key }) => editDistance(key.text, String(step)) <= 1);
      const next = node?.type === "list" ? node.items[Number(step)] : pair?.value;
      if (!next) break;
      node = next;
      key = (pair?.key ?? next.alias ?? next).start;
    }
    // A block's value starts on a later line, so its key is the better place to show.
    const inline = node?.type === "scalar" && node.end > node.start && !node.text.includes("\n");
    return { key, value: inline ? node!.start : key };
  }

  #pairs(node: Node | undefined): ReadonlyMap<string, Pair> {
    return node?.type === "map" ? pairsOf(node, this.#findings) : new Map();
  }

  #record(list: Map<string, Located>, offset: number, message: string, hint?: Hint): void {
    if (list.size >= MOST_PROBLEMS) return;
    const problem = this.#located
      ? this.#source.error(offset, message, hint).problem
      : { message: `${this.origin}: ${message}`, ...(hint && { hint }) };
    list.set(`${offset} ${message}`, { offset, problem });
  }
}

function inOrder(found: Located[]): Problem[] {
  return found.toSorted((a, b) => a.offset - b.offset).map(({ problem }) => problem);
}
