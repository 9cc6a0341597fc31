// A route's part of /openapi.json.
import type { Hono, MiddlewareHandler } from "hono";
import { describeRoute, generateSpecs, resolver } from "hono-openapi";
import type * as z from "zod";
import manifest from "../../../deno.json" with { type: "json" };
import { errorSchema } from "./schemas.ts";

export interface Operation<Gives extends z.ZodType | string = z.ZodType | string> {
  id: string;
  summary: string;
  /** Needs no token. */
  open?: boolean;
  /** The query parameters, each with its description. */
  query?: Record<string, string>;
  body?: z.ZodType;
  status?: 202;
  /** The schema of a JSON answer, or the media type of another. */
  gives: Gives;
}

export function describe(operation: Operation): MiddlewareHandler {
  const { id, summary, open, query = {}, body, status = 200, gives } = operation;
  return describeRoute({
    operationId: id,
    summary,
    ...(open && { security: [] }),
    parameters: Object.entries(query)
      .map(([name, description]) => ({
        name,
        in: "query",
        description,
        schema: { type: "string" },
      })),
    ...(body && { requestBody: { content: content(body) } }),
    responses: {
      [status]: { description: summary, content: content(gives) },
      default: { description: "What went wrong", content: content(errorSchema) },
    },
  });
}

export function openApiDocument(app: Hono): Promise<object> {
  return generateSpecs(app, {
    // Or /openapi.json would be left out.
    excludeStaticFile: false,
    documentation: {
      info: { title: "Hyve", version: manifest.version, description: "The API of `hyve serve`." },
      security: [{ token: [] }],
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    },
  });
}

function content(what: z.ZodType | string) {
  if (typeof what === "string") return { [what]: { schema: { type: "string" as const } } };
  // As inputs, objects are open: a later release may add fields.
  return { "application/json": { schema: resolver(what, { options: { io: "input" } }) } };
}
