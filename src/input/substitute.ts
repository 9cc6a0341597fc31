// Replaces `${NAME}` in a manifest so that YAML takes nothing from the value. Text is put in after
// parsing, in place of a marker. Only what is meant to be YAML is put in before.
import { InputError, type Problem, problemsOf } from "../model/errors.ts";
import { isRecord } from "../model/objects.ts";
import type { KubeObject, SourceFile } from "../model/public_types.ts";
import { expand, REFERENCE } from "./expand.ts";
import { parseObjects } from "./manifests.ts";
import { SourceText } from "./yaml/source_text.ts";
import { isNull, type Node, parseTrees, type Scalar } from "./yaml/tree.ts";
import { plainValue } from "./yaml/values.ts";

/** As long as the reference, so that columns stay right. The `#` form is a comment. */
const MARKER = /[$#]‹(\w+)›/g;
/** YAML reads it the same way wherever it stands, unless it is a word such as `no`. */
const INERT = /^[A-Za-z][\w./-]*$/;
/** The start of a line of block YAML. */
const STRUCTURE = /^\s*(?:-{1,3}\s|#|(?:"[^"\n]*"|'[^'\n]*'|[^\s"'{[][^\n]*?):(?:\s|$))/;
/** The paths at which Kubernetes takes only text. */
const TEXT_FIELD = /^(?:Secret|ConfigMap) (?:string|binary)?[dD]ata |(?:labels|annotations) \S+$/;
const TEXT_IN_LIST = / env value$/;

export interface Substitution {
  lookup(name: string): string | undefined;
  /** A secret is never a list or a map, and is a number only if that prints the same. */
  isSecret(name: string): boolean;
}

interface Reference {
  name: string;
  value: string;
  secret: boolean;
  /** In the file. */
  offset: number;
  /** In the text with markers. */
  at: number;
  /** Its value goes in before parsing. */
  asYaml: boolean;
}

/** Where a scalar stands. `path` is its object's kind, and the keys down to it. */
interface Place {
  path: string;
  role: "value" | "flow item" | "key" | "lone key";
}

export function substituteObjects(file: SourceFile, variables: Substitution): KubeObject[] {
  const { text, origin } = file;
  const expanded = expand(text, variables.lookup);
  const values = new Map<string, string>();
  const references: Reference[] = [];
  let shift = 0;
  const marked = text.replace(REFERENCE, (written, name: string | undefined, offset: number) => {
    let marker = "${";
    if (name !== undefined) {
      const value = values.getOrInsertComputed(name, () => variables.lookup(name)!);
      const secret = variables.isSecret(name);
      const isLines = !secret && STRUCTURE.test(value) && fillsLine(text, offset, written.length);
      const asYaml = isLines || value === "";
      references.push({ name, value, secret, offset, at: offset + shift, asYaml });
      marker = value && `${isLines ? "#" : "$"}‹${name}›`;
    }
    shift += marker.length - written.length;
    return marker;
  });
  if (values.values().every(isInert)) return parseObjects(expanded, origin);

  const fill = (it: string): string => it.replace(MARKER, (all, name) => values.get(name) ?? all);
  const source = new SourceText(text, origin);
  const trees = showingReferences(() => [...parseTrees(new SourceText(marked, origin))]);
  for (const [scalar, place, inside] of scalarsWith(references, trees)) {
    const asYaml = isMeantAsYaml(scalar, fill(scalar.text), place, inside, source);
    for (const reference of inside) {
      reference.asYaml = asYaml || reference.value === "" || isIndented(reference, scalar, text);
    }
  }
  const ordered = references.values();
  const withYaml = text.replace(REFERENCE, (_written, name: string | undefined) => {
    if (name === undefined) return "${";
    const { asYaml, value } = ordered.next().value!;
    return asYaml || isInert(value) ? value : `$‹${name}›`;
  });
  return mapStrings(showingReferences(() => parseObjects(withYaml, origin)), fill) as KubeObject[];
}

function isInert(value: string): boolean {
  return INERT.test(value) && plainValue(value) === value && !isNullText(value);
}

function isNullText(text: string): boolean {
  return isNull({ text, plain: true } as Scalar);
}

function lineBefore(text: string, offset: number): string {
  return text.slice(text.lastIndexOf("\n", offset) + 1, offset);
}

function fillsLine(text: string, offset: number, length: number): boolean {
  const rest = /[ \t]*(?:#.*)?$/my;
  rest.lastIndex = offset + length;
  return rest.test(text) && /^\s*(?:- +)*$/.test(lineBefore(text, offset));
}

/** Each scalar that holds references. Those in comments belong to none. */
function* scalarsWith(
  references: readonly Reference[],
  roots: readonly Node[],
): Generator<[Scalar, Place, Reference[]]> {
  let next = 0;
  function* visit(node: Node, place: Place): Generator<[Scalar, Place, Reference[]]> {
    const { path } = place;
    if (node.alias) return;
    if (node.type === "list") {
      const role = node.flow ? "flow item" : "value";
      for (const item of node.items) yield* visit(item, { path, role });
    } else if (node.type === "map") {
      const kind = node.pairs.find(({ key }) => key.text === "kind")?.value;
      const parent = kind?.type === "scalar" ? kind.text : path;
      for (const { key, value } of node.pairs) {
        const isLone = node.flow && value.type === "scalar" && value.start === value.end;
        yield* visit(key, { path, role: isLone ? "lone key" : "key" });
        yield* visit(value, { path: `${parent} ${key.text}`, role: "value" });
      }
    } else {
      while (next < references.length && references[next]!.at < node.start) next++;
      const first = next;
      while (next < references.length && references[next]!.at < node.end) next++;
      if (next > first) yield [node, place, references.slice(first, next)];
    }
  }
  for (const root of roots) yield* visit(root, { path: "", role: "value" });
}

/** Whether an unquoted scalar is a number, a boolean, null or a fragment. Throws if in doubt. */
function isMeantAsYaml(
  scalar: Scalar,
  text: string,
  { path, role }: Place,
  inside: readonly Reference[],
  source: SourceText,
): boolean {
  if (!scalar.plain || role === "key") return false;
  if (scalar.tag) return /^!!(?:int|float|bool|binary)$/.test(scalar.tag) && /^\S*$/.test(text);
  const { name, offset } = inside[0]!;
  const isSecret = inside.some(({ secret }) => secret);
  const refuse = (doubt: string): never => {
    const hint = `To keep every character of the value, write "\${${name}}" in quotes.`;
    throw source.error(offset, `The value of variable "${name}" ${doubt}`, hint);
  };
  if (!isSecret && /^(["']).*\1$/s.test(text)) refuse("is in quotes, which YAML would remove");
  if (TEXT_FIELD.test(path) || TEXT_IN_LIST.test(path)) return false;

  const value = plainValue(text);
  if (typeof value !== "string" && String(value) === text) return true;
  if (isSecret) return false;
  if (typeof value === "number") {
    return /^-?[1-9]\d{0,17}$/.test(text) || (/ (?:defaultM|m)ode$/.test(path) && !isNaN(value));
  }
  if (typeof value === "boolean" || isNullText(text) || role === "lone key") return true;
  if (role === "flow item" && text.includes(",")) return true;
  if (/^[|>][-+\d]*\n/.test(text) || isCollection(text)) return true;
  const lines = text.split("\n").slice(1);
  if (lines.some((line) => STRUCTURE.test(line))) refuse("has lines that could be YAML or text");
  return false;
}

/** `[a, b]`, `{a: b}`, or a block that starts on the next line. */
function isCollection(text: string): boolean {
  if (!/^\s*[[{]|^ *\r?\n/.test(text)) return false;
  try {
    const [root] = parseTrees(new SourceText(text, "", true));
    return root !== undefined && root.type !== "scalar";
  } catch {
    return false;
  }
}

/** Whether the value's further lines were indented by hand, to fit the block that it goes into. */
function isIndented({ value, secret, offset }: Reference, scalar: Scalar, text: string): boolean {
  const lines = value.trimEnd().split("\n").slice(1);
  if (secret || lines.length === 0 || scalar.plain || !scalar.text.includes("\n")) return false;
  const indent = /^ */.exec(lineBefore(text, offset))![0];
  return lines.every((line) => line === "" || line.startsWith(indent));
}

/** An error quotes its line as the user wrote it. */
function showingReferences<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    const restored = problemsOf(error).map(({ location, ...problem }): Problem => {
      const text = location?.text?.replace(MARKER, (_marker, name) => `\${${name}}`);
      return { ...problem, ...(location && { location: { ...location, ...(text && { text }) } }) };
    });
    throw new InputError(restored as [Problem, ...Problem[]]);
  }
}

function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  // An integer that is kept as raw JSON has no prototype.
  if (!isRecord(value) || Object.getPrototypeOf(value) === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]),
  );
}
