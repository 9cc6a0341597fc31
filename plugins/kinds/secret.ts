import { Buffer } from "node:buffer";
import type { ErrorDetails, Plugin, Reader, Rendered } from "../../src/plugin/mod.ts";
import { warnOfUnusedFields } from "./common.ts";

interface SecretSpec {
  namespace?: string;
  type?: string;
  keys: (string | { env: string; key?: string; allowEmpty?: boolean })[];
}

/** `secret: {keys: [TOKEN]}`: a Secret whose values come from the environment. */
export default {
  api: 1,
  name: "secret",
  setup({ z, objectKind }): void {
    const key = z.string().regex(/^[\w.-]+$/, "expected only letters, digits, '-', '_' and '.'");
    const mapped = z.object({
      env: z.string().min(1),
      key: key.optional(),
      allowEmpty: z.boolean().optional().describe("Let an empty variable erase the live value."),
    });
    const keys = z.array(z.union([key, mapped]))
      .superRefine((items, check) => {
        const names = items.map((item) => mapping(item).key);
        const index = names.findIndex((name, at) => names.indexOf(name) !== at);
        if (index < 0) return;
        const message = `the key "${names[index]}" is listed twice`;
        check.addIssue({ code: "custom", path: [index], message });
      });
    const schema = z.object({
      namespace: z.string().optional(),
      type: z.string().optional(),
      keys,
    });
    const secrets = (spec: SecretSpec): string[] => spec.keys.map((item) => mapping(item).env);
    objectKind<SecretSpec>({ key: "secret", schema, secrets, render, keepsOtherFields: true });
  },
} satisfies Plugin;

interface Mapping {
  env: string;
  key: string;
  allowEmpty?: boolean;
}

function mapping(item: SecretSpec["keys"][number]): Mapping {
  return typeof item === "string"
    ? { env: item, key: item }
    : { ...item, key: item.key ?? item.env };
}

async function render(spec: SecretSpec, ctx: Reader): Promise<Rendered> {
  warnOfUnusedFields("secret", ctx);
  const entries = spec.keys.map(mapping).map((item) => ({ ...item, value: ctx.secret(item.env) }));
  const unset = new Set(entries.filter(({ value }) => value === undefined).map(({ env }) => env));
  if (unset.size > 0) {
    const names = [...unset].map((name) => `"${name}"`).join(", ");
    const subject = unset.size > 1 ? `variables ${names} are` : `variable ${names} is`;
    const details: ErrorDetails = { code: "variable-not-set" };
    throw Object.assign(new Error(`${subject} not set`), details);
  }

  const metadata = { name: ctx.name, namespace: spec.namespace || ctx.defaultNamespace };
  const empty = entries.filter(({ value, allowEmpty }) => value === "" && !allowEmpty);
  if (empty.length > 0) await reviewEmpty(empty, metadata.namespace, ctx);
  const type = spec.type || "Opaque";
  // Not stringData: the server never removes a key that was written that way.
  const data = Object.fromEntries(
    entries.map(({ key, value }) => [key, Buffer.from(value!).toString("base64")]),
  );
  return {
    objects: [{ apiVersion: "v1", kind: "Secret", metadata, type, data }],
    // A hash of the values could be guessed from the committed state. The live Secret shows a change.
    config: JSON.stringify({ ...metadata, type, keys: Object.keys(data).sort() }),
  };
}

/** CI gives an empty variable for a secret whose name is misspelt. */
async function reviewEmpty(empty: Mapping[], namespace: string, ctx: Reader): Promise<void> {
  const live = await ctx.kube.get({ apiVersion: "v1", kind: "Secret", namespace, name: ctx.name });
  const data = new Map(Object.entries(live?.data ?? {}));
  const consent = ({ env, key }: Mapping): string => `{env: ${env}, key: ${key}, allowEmpty: true}`;
  const erased = empty.filter(({ key }) => data.get(key));
  if (erased.length > 0) {
    const faults = erased.map(({ env, key }) =>
      `variable "${env}" is empty, which would erase the live value of the key "${key}"`
    );
    const hint = `Set the variable. If the key should be empty, write ${consent(erased[0]!)}.`;
    throw Object.assign(new Error(faults.join("; ")), { hint });
  }
  for (const item of empty.filter(({ key }) => !data.has(key))) {
    ctx.warn(`variable "${item.env}" is empty; if it should be, write ${consent(item)}`);
  }
}
