import * as z from "zod";

const description = z.string().optional();

/** module.yaml. */
export const moduleSchema = z.object({
  apiVersion: z.string().optional(),
  kind: z.literal("Module").optional(),
  metadata: z.object({
    name: z.string().optional(),
    version: z.string().optional(),
    description,
    author: z.string().optional(),
    license: z.string().optional(),
    tags: z.array(z.string()).optional(),
    /** `authOnly`; anything else is a driver. */
    type: z.string().optional(),
  }).default({}),
  spec: z.object({
    /** Documentation only: never defaulted or enforced. */
    params: z.array(z.object({
      name: z.string(),
      description,
      required: z.boolean().optional(),
      default: z.string().optional(),
      choices: z.array(z.string()).optional(),
    })).default([]),
    requirements: z.object({
      env: z.array(z.object({ name: z.string(), description, injected: z.boolean().optional() }))
        .default([]),
      tools: z.array(z.object({ name: z.string(), description, version: z.string().optional() }))
        .default([]),
      mgmtCluster: z.string().optional(),
    }).prefault({}),
    runner: z.object({ image: z.string().optional() }).optional(),
    /** Has no effect. */
    statusCacheTTL: z.string().optional(),
  }).prefault({}),
});

export type ModuleManifest = z.infer<typeof moduleSchema>;
