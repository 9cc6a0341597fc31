import { Buffer } from "node:buffer";
import { unescape } from "node:querystring";
import type { CommandResult, Context, KubeObject, Reader } from "../../src/plugin/mod.ts";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isSecret({ apiVersion, kind }: KubeObject): boolean {
  return kind === "Secret" && apiVersion === "v1";
}

/**
 * Hides those of `values` that went into a Secret. The host hides a Secret's whole values, but a
 * password may be only a part of one, such as a URL.
 */
export function concealInSecrets(
  values: Iterable<string>,
  objects: readonly KubeObject[],
  ctx: Context,
): void {
  const candidates = [...values];
  if (candidates.length === 0) return;
  const texts = (field: unknown): string[] => Object.values(field ?? {}).map(String);
  const held = objects.filter(isSecret).flatMap(({ data, stringData }) => [
    ...texts(stringData),
    ...texts(data).flatMap((encoded) => [encoded, Buffer.from(encoded, "base64").toString()]),
  ]);
  const readings = held.flatMap((text) => [text, ...unescaped(text)]);
  for (const value of candidates) {
    if (readings.some((text) => text.includes(value))) ctx.conceal(value);
  }
}

/** What a text holds if a template escaped it for a URL or for JSON, or put base64 inside it. */
function unescaped(text: string): string[] {
  const fromJson = text.replace(/\\(["\\nrt]|u[\da-f]{4})/g, (escape) => JSON.parse(`"${escape}"`));
  const fromBase64 = (text.match(/[A-Za-z\d+/]{8,}/g) ?? [])
    .map((encoded) => Buffer.from(encoded, "base64").toString());
  return [unescape(text), unescape(text.replaceAll("+", " ")), fromJson, ...fromBase64];
}

/** For a kind that has a namespace of its own, and nothing to substitute into. */
export function warnOfUnusedFields(kind: "helm" | "secret", ctx: Reader): void {
  if (ctx.namespace !== undefined) {
    ctx.warn(`"namespace" has no effect beside "${kind}"; use "${kind}.namespace"`);
  }
  if (ctx.values !== undefined) {
    const instead = kind === "helm" ? "helm.values" : "secret.keys";
    ctx.warn(`"values" has no effect beside "${kind}"; use "${instead}"`);
  }
}

/** The standard output of a command that must succeed. */
export function outputOf({ code, stdout, stderr }: CommandResult, failure: string): string {
  if (code === 0) return stdout;
  throw new Error(failure, { cause: stderr.trim() || `It ended with status ${code}.` });
}
