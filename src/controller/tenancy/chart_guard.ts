import { Registry } from "../../plugin/registry.ts";

/** The commands of Helm that check values against a chart's schema. */
const VALIDATING = ["install", "upgrade", "template"];

/**
 * Helm follows references from a `values.schema.json` to any file, and quotes what it finds. They
 * can hide in nested archives, or in a schema that a server sends, so no inspection would be sure.
 * In this copy of the registry, the kind `helm` has Helm read no schema.
 */
export function withoutChartSchemas(registry: Registry): Registry {
  const helm = registry.kinds.get("helm");
  if (helm?.type !== "managed") return registry;
  const plan: typeof helm.definition.plan = async (spec, ctx, previous) => {
    const run: typeof ctx.run = (command, options) => ctx.run(unchecked(command), options);
    const planned = await helm.definition.plan(spec, { ...ctx, run }, previous);
    return {
      ...planned,
      apply: (writer) =>
        planned.apply({
          ...writer,
          exec: (command, options) => writer.exec(unchecked(command), options),
        }),
    };
  };
  const kinds = new Map(registry.kinds);
  kinds.set("helm", { ...helm, definition: { ...helm.definition, plan } });
  return Object.assign(new Registry(), registry, { kinds });
}

function unchecked(command: string[]): string[] {
  const [program, verb = ""] = command;
  const validates = program === "helm" && VALIDATING.includes(verb);
  return validates ? [...command, "--skip-schema-validation"] : command;
}
