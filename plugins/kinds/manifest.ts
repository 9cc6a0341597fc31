import type {
  KubeObject,
  Plugin,
  Reader,
  Rendered,
  SecretsReader,
  SourceFile,
} from "../../src/plugin/mod.ts";
import { concealInSecrets, isRecord, isSecret, refuseErasure } from "./common.ts";

const REFERENCE = /(?<!\$)\$\{([A-Za-z_]\w*)\}/g;
const HAS_SECRET = /kind\W+Secret(?:List)?\b/;

/** `source: ./web.yaml`: one file of manifests. */
export default {
  api: 1,
  name: "manifest",
  setup({ z, objectKind }): void {
    objectKind({ key: "source", schema: z.string().min(1), secrets, render });
  },
} satisfies Plugin;

async function render(source: string, ctx: Reader): Promise<Rendered> {
  const { text, origin, ciphertext } = await ctx.readFile(source);
  if (!hasValues(ctx)) {
    return { objects: ctx.parseObjects(text, origin), config: ciphertext ?? text };
  }

  const substituted = new Set<string>();
  const config = ctx.expand(text, (name) => {
    const written = writtenValue(name, ctx);
    const value = written ?? ctx.variable(name);
    if (value) substituted.add(value);
    const isHashed = !value || written !== undefined || !ctx.isSecret(name, { orMayBe: true });
    return isHashed ? value : `\${${name}}`;
  });
  let objects: KubeObject[];
  try {
    objects = ctx.restore(ctx.parseObjects(text, origin, (name) => {
      const written = writtenValue(name, ctx);
      return written === undefined ? ctx.variable(name) : ctx.protect(written);
    }));
  } catch (error) {
    // The error may quote the file, and nobody can tell any more which values were a Secret's.
    if (HAS_SECRET.test(text)) substituted.forEach(ctx.conceal);
    throw error;
  }
  concealInSecrets(substituted, objects, ctx);
  const emptyIn = (key: string): string[] =>
    variablesInSecrets({ text, origin }, ctx, key)
      .filter((name) => writtenValue(name, ctx) === undefined && ctx.variable(name) === "");
  const consent = `set the variable to "" in the entry's values`;
  await refuseErasure({ emptyIn, consent }, objects, ctx);
  return { objects, config: ciphertext ?? (objects.some(isSecret) ? text : config) };
}

/** Without values, a `${NAME}` belongs to someone else, such as a container's shell script. */
function hasValues({ values = {} }: Pick<Reader, "values">): boolean {
  return Object.keys(values).length > 0;
}

/** The entry's values, then the cluster's params. Both come before the variables. */
function writtenValue(name: string, ctx: Reader): string | undefined {
  if (ctx.values && Object.hasOwn(ctx.values, name)) return ctx.values[name];
  return Object.entries(ctx.cluster.params)
    .findLast(([key]) => `HYVE_PARAM_${key.toUpperCase()}` === name)?.[1];
}

async function secrets(source: string, ctx: SecretsReader): Promise<string[]> {
  const file = hasValues(ctx) ? await ctx.readFile(source) : undefined;
  return file ? variablesInSecrets(file, ctx) : [];
}

/** The variables that go into the data of the file's Secrets, or into one key of it. */
function variablesInSecrets(
  file: SourceFile,
  ctx: Pick<SecretsReader, "values" | "parseYaml">,
  key?: string,
): string[] {
  if (!file.text.includes("Secret")) return [];
  const documents = file.text.split(/^---/m).filter((document) => HAS_SECRET.test(document));
  return documents.flatMap((document) => {
    const marked = document.replace(REFERENCE, "‹$1›");
    let data = marked;
    try {
      const maps = ctx.parseYaml(marked, file.origin).flatMap(dataOfSecrets);
      data = JSON.stringify(maps.map((map) => key !== undefined && isRecord(map) ? map[key] : map));
    } catch {
      // It is YAML only once its fragments are put in, so any of its variables may be secret.
    }
    return Array.from(data.matchAll(/‹(\w+)›/g), ([, name]) => name!);
  }).filter((name) => !Object.hasOwn(ctx.values!, name));
}

function dataOfSecrets(object: unknown): unknown[] {
  if (!isRecord(object)) return [];
  if (Array.isArray(object.items)) return object.items.flatMap(dataOfSecrets);
  return (object.kind ?? "Secret") === "Secret" ? [object.data, object.stringData] : [];
}
