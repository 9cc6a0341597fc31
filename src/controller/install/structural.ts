import * as z from "zod";
import { isRecord } from "../../model/objects.ts";

export type OpenApi = Record<string, unknown>;

const ANYTHING = { "x-kubernetes-preserve-unknown-fields": true };

/**
 * The schema of a CRD, which must be "structural": no unions or references. It keeps every unknown
 * field, since a plugin's kind is one, and since a misspelt list that the server dropped would read
 * as "remove everything". What it cannot express is checked by the controller.
 */
export function structural(schema: z.ZodType): OpenApi {
  return convert(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }));
}

/** In an entry, `null` removes an inherited key, and a reference may stand for any value. */
export function withOverrides(spec: OpenApi): OpenApi {
  const { resources } = spec.properties as Record<string, OpenApi | undefined>;
  if (!resources) return spec;
  const items = { ...overridable(resources.items as OpenApi), type: "object", nullable: undefined };
  return { ...spec, properties: { ...spec.properties!, resources: { ...resources, items } } };
}

function overridable({ type, properties, description }: OpenApi): OpenApi {
  const fields = Object.entries(properties ?? {}).map((
    [name, field],
  ) => [name, overridable(field)]);
  return {
    ...type === "string" ? { type } : ANYTHING,
    ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
    description,
    nullable: true,
  };
}

function convert(schema: unknown): OpenApi {
  if (!isRecord(schema)) return ANYTHING;
  const all = formsOf(schema);
  const forms = all.filter(({ type }) => type !== "null");
  // Where null means something, as in Helm's values, the server must not drop it.
  const described = {
    description: schema.description,
    nullable: forms.length < all.length || undefined,
  };
  return { ...forms.length === 1 ? convertForm(forms[0]!) : ANYTHING, ...described };
}

/** The alternatives of a union. */
function formsOf(schema: OpenApi): OpenApi[] {
  const union = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(union)) return union.filter(isRecord).flatMap(formsOf);
  if (Array.isArray(schema.type)) {
    return schema.type.flatMap((type) => formsOf({ ...schema, type }));
  }
  return [schema];
}

function convertForm({ type, items, properties, additionalProperties }: OpenApi): OpenApi {
  if (type === "array") return { type, items: convert(items) };
  if (type !== "object") return type ? { type } : ANYTHING;
  if (isRecord(properties)) {
    const fields = Object.entries(properties).map(([name, field]) => [name, convert(field)]);
    return { type, properties: Object.fromEntries(fields), ...ANYTHING };
  }
  return { type, additionalProperties: convert(additionalProperties) };
}
