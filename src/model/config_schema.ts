import * as z from "zod";
import { DEFAULT_TIMEOUTS, type Timeouts } from "./config.ts";
import { durationSchema, formatDuration } from "./duration.ts";

function timeout(name: keyof Timeouts, description: string): z.ZodPrefault<typeof durationSchema> {
  return durationSchema.refine((ms) => ms > 0, "must be longer than zero")
    .prefault(formatDuration(DEFAULT_TIMEOUTS[name])).describe(description);
}

export const configSchema = z.object({
  reconcile: z.object({
    strictDelete: z.boolean().default(false)
      .describe("Delete a cluster whose definition is removed."),
    strictResourceDelete: z.boolean().default(false)
      .describe("Prune what a cluster no longer declares."),
    mode: z.enum(["local", "cicd"]).default("local")
      .describe("With cicd, nothing reconciles unless --path is given."),
    concurrency: z.int().min(1, "must be at least 1").optional()
      .describe("How many clusters run at once."),
  }).prefault({}),
  env: z.object({
    file: z.string().optional().describe("The file of variables. Default: .env, else hyve.env."),
  }).prefault({}),
  server: z.looseObject({
    port: z.int().min(0).max(65_535).optional().describe("The port of hyve serve."),
  }).prefault({}),
  plugins: z.array(z.string().min(1)).default([]).describe("Paths or git sources of plugins."),
  timeouts: z.object({
    operation: timeout("operation", "create, delete, scale, and a workflow step that sets none."),
    query: timeout("query", "status, auth and describe."),
    git: timeout("git", "One git command."),
    resource: timeout("resource", "An entry that sets none: Helm, readiness and deletion."),
    api: timeout("api", "One request to an API server."),
    plugin: timeout("plugin", "Importing a plugin, and its setup."),
  }).prefault({}),
});
