import type { Json, Reader } from "../../../src/plugin/mod.ts";
import { isRecord } from "../common.ts";
import {
  formatKey,
  mapScalars,
  merge,
  parseKey,
  setAt,
  splitValue,
  type Tree,
  typed,
} from "./set_syntax.ts";
import type { HelmSpec, Values } from "./spec.ts";

/** From here on, a template prints a float as `1e+06`. */
const LARGE = 1_000_000;

export interface ResolvedValues {
  /** What the release should record as its values. */
  tree: Values;
  /** With `stdin`, they give Helm that tree. */
  flags: string[];
  stdin: string;
  /** What came from variables. Any of it may be a secret. */
  substituted: string[];
  /** The names of the variables that were empty. */
  empty: string[];
  /** What came from encrypted files. */
  decrypted: Tree[];
}

type ValuesContext = Pick<
  Reader,
  "expand" | "isSecret" | "protect" | "restore" | "variable" | "readFile" | "parseYaml"
>;

/** Merges the values files in order, and then `values`. */
export async function resolveValues(
  { values: written = {}, valuesFiles = [] }: Pick<HelmSpec, "values" | "valuesFiles">,
  ctx: ValuesContext,
): Promise<ResolvedValues> {
  const protect = (scalar: Tree): Tree => typeof scalar === "string" ? ctx.protect(scalar) : scalar;
  const values = mapScalars(written as Tree, protect) as Values;
  const substituted: string[] = [];
  const empty: string[] = [];
  // All at once first, so that one error names every variable that is unset.
  ctx.expand(JSON.stringify(Object.values(values)), (name) => {
    const value = ctx.variable(name);
    if (value) substituted.push(value);
    else empty.push(name);
    return value;
  });

  let tree: Tree = {};
  const decrypted: Tree[] = [];
  for (const source of valuesFiles) {
    const file = await readValuesFile(source, ctx);
    tree = merge(tree, file.tree);
    if (file.encrypted) decrypted.push(file.tree);
  }
  for (const [key, value] of Object.entries(values)) {
    const expanded = typeof value === "string" ? flatValue(value, ctx) : nestedValue(value, ctx);
    tree = setAt(tree, ctx.restore(parseKey(ctx.protect(key))), ctx.restore(expanded));
  }

  // Helm reads every number in a file as a float. Only --set makes an integer, so the integers
  // that are written in the definition itself are repeated there.
  const flags = ["--values=-"];
  const plain = mapScalars(tree, (scalar, path) => {
    if (typeof scalar !== "bigint") return scalar;
    if (!path.includes("")) flags.push(`--set=${formatKey(path)}=${scalar}`);
    return Number(scalar);
  }) as Values;
  return { tree: plain, flags, stdin: `${yamlSafeJson(plain)}\n`, substituted, empty, decrypted };
}

/** Whether they differ from a release's values in more than what variables and encrypted files give. */
export function isEdited({ tree, substituted, decrypted }: ResolvedValues, stored: Json): boolean {
  const [before, after] = [scalarsOf(stored as Tree), scalarsOf(tree as Tree)];
  const encrypted = new Set(decrypted.flatMap((file) => [...scalarsOf(file).keys()]));
  return [...before.keys(), ...after.keys()].some((path) => {
    const value = after.get(path);
    return value !== before.get(path) && !encrypted.has(path) &&
      !substituted.some((text) => value?.includes(text));
  });
}

function scalarsOf(tree: Tree): Map<string, string> {
  const scalars = new Map<string, string>();
  mapScalars(tree, (scalar, path) => (scalars.set(JSON.stringify(path), String(scalar)), scalar));
  return scalars;
}

/** JSON that a YAML parser reads back unchanged. */
export function yamlSafeJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function flatValue(text: string, ctx: ValuesContext): Tree {
  const scalar = (written: string): Tree => {
    let isSecret = false;
    const expanded = ctx.expand(written, (name) => {
      isSecret ||= ctx.isSecret(name);
      return ctx.variable(name);
    });
    const value = typed(expanded);
    if (expanded === written) return value;
    // As a number, the password +007 would be 7.
    const printsTheSame = value !== null && String(value) === expanded;
    if (!printsTheSame && (isSecret || typeof value === "bigint")) return expanded;
    if (typeof value !== "bigint") return value;
    // A variable's digits stay off the command line, in a form that still prints as digits.
    return Math.abs(Number(value)) < LARGE ? Number(value) : expanded;
  };
  const split = splitValue(text);
  return Array.isArray(split) ? split.map(scalar) : scalar(split);
}

function nestedValue(value: Json, ctx: ValuesContext): Tree {
  return mapScalars(value as Tree, (scalar) => {
    if (typeof scalar === "string") return ctx.expand(scalar);
    const isLarge = Number.isSafeInteger(scalar) && Math.abs(Number(scalar)) >= LARGE;
    return isLarge ? BigInt(Number(scalar)) : scalar;
  });
}

async function readValuesFile(
  source: string,
  ctx: ValuesContext,
): Promise<{ tree: Tree; encrypted: boolean }> {
  const { text, origin, ciphertext } = await ctx.readFile(source);
  const documents = ctx.parseYaml(text, origin).filter((document) => document !== null);
  if (!documents.every(isRecord)) throw new Error(`${origin} must hold a map of Helm values`);
  return { tree: (documents as Tree[]).reduce(merge, {}), encrypted: ciphertext !== undefined };
}
