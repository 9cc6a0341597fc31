import { createHash } from "node:crypto";
import { Buffer } from "node:buffer";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Stored hashes may carry a `sha256:` prefix. */
export function sameHash(stored: string, computed: string): boolean {
  return stored.replace(/^sha256:/, "") === computed;
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) => {
    if (typeof item !== "object" || item === null || Array.isArray(item)) return item;
    return Object.fromEntries(Object.entries(item).sort(([a], [b]) => a < b ? -1 : 1));
  }) ?? "null";
}

/** Must equal the Go program's hash, or switching to Hyve would run `scale` everywhere. */
export function paramsHash(params: Readonly<Record<string, string>>): string {
  const keys = Object.keys(params).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  if (keys.length === 0) return "";
  const json = keys.map((key) => `${JSON.stringify(key)}:${JSON.stringify(params[key])}`).join(",");
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return sha256(`{${json.replace(/[<>&\u2028\u2029]/g, escape)}}`);
}
