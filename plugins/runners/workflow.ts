import type { Plugin, PluginHost } from "../../src/plugin/mod.ts";

/** An operation of `kind: Workflow` is one shell, so variables carry over and `exit 0` ends it. */
export default {
  api: 1,
  name: "workflow",
  setup({ z, runner }) {
    let schema: ReturnType<typeof operationSchema> | undefined;
    runner({
      extension: ".yaml",
      kind: "Workflow",
      script(file) {
        const { jobs } = file.parse(schema ??= operationSchema(z)).spec;
        const steps = Object.values(jobs).flatMap((job) => job.steps);
        const commands = steps.map((step) => step.run || step.script || step.command);
        return { text: ["set -e", ...commands, ""].join("\n") };
      },
    });
  },
} satisfies Plugin;

/** What only hooks honour, such as `if` and `env`, is left out so that the reader warns of it. */
function operationSchema(z: PluginHost["z"]) {
  const text = z.string().optional();
  const step = z.object({ name: text, description: text, run: text, script: text, command: text })
    .refine(
      ({ run, script, command }) => run || script || command,
      "a step of an operation needs one of run, script, command",
    );
  const job = z.object({ name: text, description: text, steps: z.array(step) });
  return z.looseObject({
    spec: z.object({
      description: text,
      inputs: z.unknown().optional(),
      requirements: z.unknown().optional(),
      jobs: z.union([z.array(job), z.record(z.string(), job)]),
    }),
  });
}
