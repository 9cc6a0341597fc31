import type { Plugin } from "../../../src/plugin/mod.ts";
import { owns } from "./annotations.ts";
import type { HelmSpec, Receipt } from "./spec.ts";

/** `helm: {chart: …}`: a release. The work is loaded only when a repository has one. */
export default {
  api: 1,
  name: "helm",
  setup({ z, managedKind }): void {
    const json = z.json();
    const value = z.union([z.string(), z.array(json), z.record(z.string(), json)]).nullable();
    managedKind<HelmSpec, Receipt>({
      key: "helm",
      schema: z.object({
        chart: z.string().regex(/^[^-]/, "expected a chart's name, path or URL"),
        repo: z.string().regex(/^$|^[a-z][\w+.-]*:\/\//, "expected a URL").optional(),
        version: z.string().optional(),
        namespace: z.string().optional(),
        releaseName: z.string().min(1).optional().describe("By default, the entry's name."),
        values: z.record(z.string(), value).optional(),
        valuesFiles: z.array(z.string().min(1)).optional(),
        upgradeCRDs: z.boolean().optional(),
      }),
      commands: [
        ["helm", "env"],
        ["helm", "repo", "update"],
        ["helm", "pull"],
        ["helm", "dependency", "build"],
        ["helm", "show"],
        ["helm", "template"],
        ["helm", "version"],
        ["helm", "install", "--dry-run=server"],
        ["helm", "upgrade", "--dry-run=server"],
      ],
      plan: async (spec, ctx, previous) =>
        await (await import("./plan.ts")).plan(spec, ctx, previous as Receipt | undefined),
      planRemoval: async (receipt, ctx) =>
        await (await import("./remove.ts")).planRemoval(receipt, ctx),
      remove: async (receipt, writer) =>
        await (await import("./remove.ts")).remove(receipt, writer),
      newestVersion: async (spec, ctx) =>
        await (await import("./versions.ts")).newestVersion(spec, ctx),
      owns,
    });
  },
} satisfies Plugin;
