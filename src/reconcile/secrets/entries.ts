// What the engine does for the secrets in a cluster's entries.
import { REFERENCE } from "../../input/expand.ts";
import { parseYaml } from "../../input/manifests.ts";
import type { ResourceEntry } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import { describeObject, refOf, secretValues } from "../../model/objects.ts";
import type { KubeObject, SecretsReader, SourceFile } from "../../plugin/mod.ts";
import type { Registry } from "../../plugin/registry.ts";
import { isCiphertext } from "../../secrets/sops.ts";

/** The variables that the entries' kinds call secret. A script may print one before its entry is read. */
export async function declaredSecrets(
  entries: readonly ResourceEntry[],
  { kinds }: Registry,
  readFile: SecretsReader["readFile"],
): Promise<string[]> {
  const names = entries.map(async ({ kind, spec, values, delete: marked }) => {
    const read = (source: string): Promise<SourceFile | undefined> =>
      marked ? Promise.resolve(undefined) : readFile(source);
    try {
      const reader = { values, parseYaml, readFile: read };
      return await kinds.get(kind)?.definition.secrets?.(spec, reader) ?? [];
    } catch {
      // The entry reports its own faults in its turn. One that is leaving may have no usable spec.
      return [];
    }
  });
  return (await Promise.all(names)).flat();
}

/** Those that kinds expand themselves. Only rendering a chart tells if they reach a Secret. */
export function variablesInSpecs(entries: readonly ResourceEntry[]): Set<string> {
  const texts = (value: unknown): string[] => {
    if (typeof value === "string") return [value];
    return value instanceof Object ? Object.values(value).flatMap(texts) : [];
  };
  const references = texts(entries.map(({ spec }) => spec)).join("\n").matchAll(REFERENCE);
  return new Set(references.flatMap(([, name]) => name ? [name] : []));
}

/** Catches the encrypted files that Hyve does not read itself, such as a chart's own values. */
export function refuseCiphertext(objects: readonly KubeObject[]): void {
  const secret = objects.find((object) => secretValues(object).some(isCiphertext));
  if (!secret) return;
  throw new HyveError(
    `${describeObject(refOf(secret))} would hold a value that is still encrypted`,
    {
      hint: "Hyve decrypts a SOPS file only if it is an entry's source, is in helm.valuesFiles, " +
        "or is named by sops in envFrom.",
    },
  );
}
