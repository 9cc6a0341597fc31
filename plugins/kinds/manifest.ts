import type { KubeObject, Plugin, Reader, Rendered } from "../../src/plugin/mod.ts";
import { concealInSecrets, isSecret } from "./common.ts";

/** `source: ./web.yaml`: one file of manifests. */
export default {
  api: 1,
  name: "manifest",
  setup({ z, objectKind }): void {
    objectKind({ key: "source", schema: z.string().min(1), render });
  },
} satisfies Plugin;

async function render(source: string, ctx: Reader): Promise<Rendered> {
  const { text, origin } = await ctx.readFile(source);
  // Without values, a ${NAME} belongs to someone else, such as a container's shell script.
  if (Object.keys(ctx.values ?? {}).length === 0) {
    return { objects: ctx.parseObjects(text, origin), config: text };
  }

  const substituted = new Set<string>();
  const expanded = ctx.expand(text, (name) => {
    const value = lookUp(name, ctx);
    if (value) substituted.add(value);
    return value === undefined ? undefined : ctx.protect(value);
  });
  let objects: KubeObject[];
  try {
    objects = ctx.restore(ctx.parseObjects(expanded, origin));
  } catch (error) {
    // The error may quote the file, and nobody can tell any more which values were a Secret's.
    for (const value of substituted) ctx.conceal(value);
    throw error;
  }
  concealInSecrets(substituted, objects, ctx);
  return { objects, config: objects.some(isSecret) ? text : ctx.restore(expanded) };
}

/** The entry's values, then the cluster's params, then the environment. */
function lookUp(name: string, ctx: Reader): string | undefined {
  if (ctx.values && Object.hasOwn(ctx.values, name)) return ctx.values[name];
  const param = Object.entries(ctx.cluster.params)
    .findLast(([key]) => `HYVE_PARAM_${key.toUpperCase()}` === name);
  return param?.[1] ?? ctx.variable(name);
}
