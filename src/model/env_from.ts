import * as z from "zod";
import type { Location } from "./errors.ts";

const text = z.string().min(1);

/** The keys of an item of `envFrom`. */
export const envSourceFieldsSchema = z.object({
  file: text.optional().describe("A dotenv file, or a flat YAML or JSON map."),
  sops: text.optional().describe("Such a file that SOPS encrypted."),
  command: z.array(z.string()).min(1).optional()
    .describe("A program and its arguments. It prints dotenv, or a flat YAML or JSON map."),
  secret: text.optional().describe("In cluster mode, a Secret of the cluster's own namespace."),
});

export const envFromSchema = z.array(
  envSourceFieldsSchema.refine(
    (source) => Object.values(source).filter((value) => value !== undefined).length === 1,
    'needs exactly one of "file", "sops", "command" and "secret"',
  ),
).optional().describe("Variables for this cluster alone. A later source wins.");

/** Where some of a cluster's variables come from. It has exactly one of the schema's keys. */
export type EnvSource = z.infer<typeof envSourceFieldsSchema> & { location?: Location };

/** `the envFrom file ./dev.env`, for messages. */
export function describeEnvSource({ file, sops, command, secret }: EnvSource): string {
  if (command) return `the envFrom command ${command.join(" ")}`;
  return secret === undefined ? `the envFrom file ${file ?? sops}` : `the envFrom Secret ${secret}`;
}

export function withoutLocation({ location: _, ...source }: EnvSource): EnvSource {
  return source;
}
