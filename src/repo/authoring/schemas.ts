import { join } from "node:path";
import * as z from "zod";
import { suggest } from "../../input/nearest.ts";
import {
  clusterDocumentSchema,
  profileDocumentSchema,
  resourceDocumentSchema,
  templateDocumentSchema,
  withEntries,
} from "../../model/cluster_schema.ts";
import { configSchema } from "../../model/config_schema.ts";
import { HyveError } from "../../model/errors.ts";
import { moduleSchema } from "../../model/module.ts";
import { isRecord } from "../../model/objects.ts";
import { workflowSchema } from "../../model/workflow.ts";
import type { Registry } from "../../plugin/registry.ts";
import { writeAtomically } from "../../system/files.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const REFERENCE = String.raw`\$\{\w+\.`;

/** From a repository's root. */
export const SCHEMA_DIRECTORY = ".hyve/schemas";

/** A JSON Schema for each kind of file, with the registry's resource kinds in it. */
export function jsonSchemas({ kinds }: Registry): Record<string, JsonSchema> {
  const schemas = {
    cluster: withEntries(clusterDocumentSchema, kinds),
    profile: withEntries(profileDocumentSchema, kinds),
    template: withEntries(templateDocumentSchema, kinds),
    workflow: workflowSchema,
    module: moduleSchema,
    resource: resourceDocumentSchema,
    config: configSchema,
  };
  return Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [
      name,
      { title: `Hyve ${name}`, ...forEditors(schema) },
    ]),
  );
}

export function findSchema(registry: Registry, name: string): JsonSchema {
  const schemas = jsonSchemas(registry);
  if (Object.hasOwn(schemas, name)) return schemas[name]!;
  throw new HyveError(`No schema is named "${name}"`, {
    hint: suggest(name, Object.keys(schemas)),
  });
}

/** Writes `<name>.json` for each, and gives their paths from `root`. */
export async function writeSchemas(root: string, registry: Registry): Promise<string[]> {
  const paths: string[] = [];
  for (const [name, schema] of Object.entries(jsonSchemas(registry))) {
    const path = `${SCHEMA_DIRECTORY}/${name}.json`;
    await writeAtomically(join(root, path), `${JSON.stringify(schema, null, 2)}\n`, {
      durable: false,
    });
    paths.push(path);
  }
  return paths;
}

/** An editor should accept what the reader does, and flag the keys that it would ignore. */
function forEditors(schema: z.ZodType): JsonSchema {
  const root = z.toJSONSchema(schema, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
  });
  loosen(root);
  const spec = root.properties?.spec as JsonSchema | undefined;
  const { resources, driver } = (spec?.properties ?? {}) as Record<string, JsonSchema | undefined>;
  if (!resources) return root;
  const whole = structuredClone(resources);
  allowReferences(whole.items, { partial: false });
  allowReferences(resources.items, { partial: true });
  // A profile's entries may always be parts. Those of a cluster or template, only if it inherits.
  if (driver) {
    const specs: JsonSchema[] = [
      { type: "object", properties: { profiles: { type: "array" } }, required: ["profiles"] },
      { type: "object", properties: { resources: whole } },
    ];
    root.anyOf = specs.map((spec) => ({ type: "object", properties: { spec } }));
  }
  return root;
}

/** A reference may give any field of an entry. In a `partial` one, a field may be absent or `null`. */
function allowReferences(parent: unknown, { partial }: { partial: boolean }): void {
  const fields = Object.values(isRecord(parent) && parent.properties || {}) as unknown[];
  for (const schema of fields.filter(isRecord).filter(({ type }) => type !== undefined)) {
    const types = [schema.type].flat();
    if (!types.includes("string")) schema.pattern = REFERENCE;
    else if (schema.pattern) schema.pattern = `${schema.pattern}|${REFERENCE}`;
    schema.type = [...new Set([...types, "string", ...partial ? ["null"] : []])];
    if (partial) delete schema.required;
    allowReferences(schema, { partial });
  }
}

function loosen(schema: unknown, optional = false): void {
  if (Array.isArray(schema)) return schema.forEach((item) => loosen(item));
  if (!isRecord(schema)) return;
  const { properties, definitions, required = [], type } = schema;
  if (isRecord(properties)) {
    schema.additionalProperties ??= false;
    for (const [key, field] of Object.entries(properties)) {
      loosen(field, !(required as string[]).includes(key));
    }
  }
  if (isRecord(definitions)) loosen(Object.values(definitions));
  for (const key of ["items", "anyOf", "oneOf", "additionalProperties"]) loosen(schema[key]);
  if (typeof type !== "string" || "enum" in schema || "const" in schema) return;
  // Unquoted scalars are read as text, and a key that is left empty as absent.
  const others = [...type === "string" ? ["number", "boolean"] : [], ...optional ? ["null"] : []];
  if (others.length > 0) schema.type = [type, ...others];
}
