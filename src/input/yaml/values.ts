import { Buffer } from "node:buffer";
import type { Json } from "../../model/public_types.ts";
import type { SourceText } from "./source_text.ts";
import { isNull, mergedMaps, type Node, type Scalar } from "./tree.ts";

// kubectl and Helm read YAML 1.1 as the Go library does, which these rules follow.

const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;

/**
 * What a node means where no schema says more. Of two equal keys, the later wins. With `exact`, an
 * integer that a double would round becomes raw JSON, so that it reaches the server as written.
 */
export function valueOf(node: Node, source: SourceText, exact = false): Json {
  if (node.type === "list") return node.items.map((item) => valueOf(item, source, exact));
  if (node.type === "scalar") {
    const value = scalarValue(node);
    if (exact && isRounded(value, node.text)) return rawJson(node.text);
    if (!Number.isNaN(value)) return value;
    throw source.error(node.start, "JSON has no infinity or NaN", "Quote the value.");
  }
  const map: Record<string, Json> = {};
  for (const pair of node.pairs) {
    const merged = mergedMaps(pair, source);
    if (!merged) setKey(map, keyOf(pair.key, source), valueOf(pair.value, source, exact));
    for (const other of merged?.toReversed() ?? []) {
      for (const [key, value] of Object.entries(valueOf(other, source, exact)!)) {
        setKey(map, key, value);
      }
    }
  }
  return map;
}

/** NaN stands for any number that is not finite. */
export function scalarValue(scalar: Scalar): string | number | boolean | null {
  const { text, tag } = scalar;
  if (tag === "!!binary") return Buffer.from(text, "base64").toString();
  const typed = tag ? /^!!(?:int|float|bool|null)$/.test(tag) : scalar.plain;
  if (!typed) return text;
  return isNull(scalar) ? null : plainValue(text);
}

/** The type that unquoted text has, null aside. */
export function plainValue(text: string): string | number | boolean {
  if (/^(?:[-+\d]|\.[^_])/.test(text)) return numberOf(text) ?? text;
  if (text.length > 5) return text;
  return TRUE.test(text) || (FALSE.test(text) ? false : text);
}

/** Plain assignment would take `__proto__` for the prototype. */
export function setKey<T>(map: Record<string, T>, key: string, value: T): void {
  if (key !== "__proto__") map[key] = value;
  else Object.defineProperty(map, key, { value, enumerable: true, configurable: true });
}

function keyOf(key: Scalar, source: SourceText): string {
  const value = valueOf(key, source);
  return isRounded(value, key.text) ? key.text : String(value);
}

function isRounded(value: Json, text: string): boolean {
  return typeof value === "number" && !Number.isSafeInteger(value) &&
    /^-?[1-9]\d{15,18}$/.test(text);
}

function rawJson(text: string): Json {
  return (JSON as JSON & { rawJSON(text: string): Json }).rawJSON(text);
}

function numberOf(text: string): number | undefined {
  if (NOT_FINITE.test(text)) return NaN;
  const digits = text.replaceAll("_", "");
  const [, sign, integer] = INTEGER.exec(digits) ?? [];
  if (integer !== undefined) {
    const size = Number(integer.replace(/^0(?=\d)/, "0o"));
    if (size < 2 ** 64) return sign === "-" ? 0 - size : size;
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}
