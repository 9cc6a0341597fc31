import * as z from "zod";
import type { Route } from "./routes.ts";
import { components, errorSchema } from "./schemas.ts";

const reference = (id: string): string => `#/components/schemas/${id}`;

export function openApiDocument(routes: readonly Route[], version: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method] = operation(route);
  // As inputs, objects are open: a later release may add fields.
  const { schemas } = z.toJSONSchema(components, { uri: reference, io: "input" });
  return {
    openapi: "3.1.0",
    info: { title: "Hyve", version, description: "The API of `hyve serve`." },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: Object.fromEntries(
        Object.entries(schemas).map(([id, { $id: _id, $schema: _dialect, ...rest }]) => [id, rest]),
      ),
    },
  };
}

function operation(route: Route): object {
  const inPath = [...route.path.matchAll(/\{(\w+)\}/g)]
    .map(([, name]) => ({ name, in: "path", required: true, schema: { type: "string" } }));
  const inQuery = Object.entries(route.query ?? {})
    .map(([name, description]) => ({ name, in: "query", description, schema: { type: "string" } }));
  return {
    operationId: route.id,
    summary: route.summary,
    ...(route.open && { security: [] }),
    parameters: [...inPath, ...inQuery],
    ...(route.body && { requestBody: { content: content(route.body) } }),
    responses: {
      [route.status ?? 200]: { description: route.summary, content: content(route.gives) },
      default: { description: "What went wrong", content: content(errorSchema) },
    },
  };
}

function content(what: z.ZodType | string): object {
  if (typeof what === "string") return { [what]: { schema: { type: "string" } } };
  return { "application/json": { schema: schemaOf(what) } };
}

function schemaOf(schema: z.core.$ZodType): object {
  if (schema instanceof z.ZodArray) return { type: "array", items: schemaOf(schema.element) };
  const id = components.get(schema)?.id;
  return id ? { $ref: reference(id) } : { type: "object" };
}
