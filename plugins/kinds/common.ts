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

/**
 * CI gives an empty variable for a secret whose name is misspelt. `emptyIn` names those that may
 * have gone into a key, and `consent` says how to empty a key on purpose.
 */
export async function refuseErasure(
  { emptyIn, consent }: { emptyIn(key: string): string[]; consent: string },
  objects: readonly KubeObject[],
  ctx: Reader,
): Promise<void> {
  for (const { metadata, data, stringData } of objects.filter(isSecret)) {
    const blank = Object.entries(Object.assign({}, data, stringData))
      .filter(([key, value]) => (value === "" || value === null) && emptyIn(key).length > 0);
    if (blank.length === 0) continue;
    const { name } = metadata;
    const namespace = metadata.namespace || ctx.namespace || ctx.defaultNamespace;
    const live = await ctx.kube.get({ apiVersion: "v1", kind: "Secret", namespace, name });
    const held = new Map(Object.entries(live?.data ?? {}));
    const [erased] = blank.find(([key]) => held.get(key)) ?? [];
    if (erased === undefined) continue;
    const names = [...new Set(emptyIn(erased))].map((it) => `"${it}"`);
    const subject = names.length > 1
      ? `variables ${names.join(", ")} are`
      : `variable ${names[0]} is`;
    const message = `${subject} empty, which would erase the live value of the key "${erased}" ` +
      `in Secret ${namespace}/${name}`;
    const hint = `Set the variable. If the key should be empty, ${consent}.`;
    throw Object.assign(new Error(message), { hint });
  }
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
