/** What a workflow needs before its first step: inputs, and secrets from variables or a cluster. */
import { Buffer } from "node:buffer";
import { suggest } from "../input/nearest.ts";
import type { Variables } from "../model/config.ts";
import { HyveError } from "../model/errors.ts";
import { hint, VARIABLES } from "../model/hints.ts";
import { isRecord } from "../model/objects.ts";
import type { Workflow } from "../model/workflow.ts";
import type { WorkflowCall } from "../module/contract.ts";
import { interpolate } from "./variables.ts";

/** The defaults of the inputs that `known` lacks. One error names all that have none. */
export function inputDefaults({ spec }: Workflow, known: Variables, call: WorkflowCall): Variables {
  const inputs = spec.inputs ?? [];
  const names = inputs.map(({ name }) => name);
  for (const name of names.length > 0 ? Object.keys(call.inputs ?? {}) : []) {
    if (names.includes(name) || Object.hasOwn(spec.env ?? {}, name)) continue;
    const message = `The workflow has no input "${name}", so it is only a variable`;
    call.reporter.emit({ type: "warning", message, hint: suggest(name, names) });
  }
  const unset = inputs.filter(({ name }) => !Object.hasOwn(known, name));
  const missing = unset.filter((input) => input.default === undefined && !spec.env?.[input.name]);
  if (missing.length > 0) {
    const flag = call.hook ? "" : `Pass --set ${missing[0]!.name}=VALUE, or`;
    throw new HyveError(`These inputs have no value:${listed(missing)}`, {
      hint: `${flag || "Give each a default, or"} set a variable of that name.`,
    });
  }
  return Object.fromEntries(unset.map((input) => [input.name, input.default ?? ""]));
}

/** Hides each declared secret. One error names all the required ones that are missing. */
export function requireSecrets({ spec }: Workflow, known: Variables, call: WorkflowCall): void {
  const secrets = spec.requirements?.secrets ?? [];
  const valueOf = (name: string): string => Object.hasOwn(known, name) ? known[name]! : "";
  for (const { name } of secrets) call.reporter.conceal(valueOf(name));
  const missing = secrets.filter(({ name, required }) => required && !valueOf(name));
  if (missing.length === 0) return;
  throw new HyveError(`These required secrets are not set:${listed(missing)}`, {
    code: "variable-not-set",
    hint: hint`Set them in ${VARIABLES}.`,
  });
}

/** The variables of `secretsFrom`. With no `keys`, each key of the Secret is one. */
export async function fetchSecrets(
  { spec }: Workflow,
  known: Variables,
  call: WorkflowCall,
): Promise<Variables> {
  const variables: Record<string, string> = {};
  for (const from of spec.secretsFrom ?? []) {
    const [cluster, namespace, name = ""] = [from.cluster, from.namespace, from.secretRef]
      .map((text) => interpolate(text ?? "", known) || undefined);
    const secret = await call.readSecret({ cluster, namespace, name });
    const what = `Secret "${namespace ? `${namespace}/` : ""}${name}"` +
      (cluster ? ` of cluster "${cluster}"` : "");
    if (!secret) throw new HyveError(`The ${what}, which secretsFrom names, does not exist`);
    const data = isRecord(secret.data) ? secret.data : {};
    const present = Object.keys(data);
    const keys = from.keys?.length ? from.keys : present.map((key) => ({ key, env: key }));
    for (const { key, env } of keys) {
      if (!present.includes(key)) {
        throw new HyveError(`The ${what} has no key "${key}"`, { hint: suggest(key, present) });
      }
      const value = variables[env || key] = Buffer.from(String(data[key]), "base64").toString();
      call.reporter.conceal(value);
      if (value.includes("\0")) throw new HyveError(`The key "${key}" of ${what} is not text`);
    }
  }
  return variables;
}

function listed(items: { name: string; description?: string }[]): string {
  return items.map(({ name, description }) =>
    `\n  - ${name}${description ? ` (${description})` : ""}`
  )
    .join("");
}
