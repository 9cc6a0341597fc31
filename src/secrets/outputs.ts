// The state is committed, so a secret in a module's output is stored as `${ITS_VARIABLE}`.
import { variableOf, type Variables } from "../model/config.ts";
import { HyveError } from "../model/errors.ts";
import type { ClusterState } from "../model/state.ts";
import { distinctive } from "./policy.ts";

/** In an output that has references, `$$` is a dollar sign. */
const REFERENCE = /\$\$|\$\{([^}]+)\}/g;

export function withPrintedOutput(
  state: ClusterState,
  key: string,
  value: string,
  secrets: Variables,
): ClusterState {
  const found = distinctive(secrets).filter(([name, it]) => value.includes(it) && !/}/.test(name));
  const keys = (state.secretOutputs ?? []).filter((other) => other !== key);
  if (found.length > 0) keys.push(key);
  const stored = found.length > 0 ? withReferences(value, found) : value;
  return {
    ...state,
    driverOutputs: { ...state.driverOutputs, [key]: stored },
    secretOutputs: keys.length > 0 ? keys : undefined,
  };
}

/** The outputs as the module printed them, with today's values of the variables. */
export function resolveOutputs(state: ClusterState, variables: Variables): Record<string, string> {
  const resolved = secretOutputsOf(state).map(([key, stored]) => [
    key,
    stored.replace(REFERENCE, (_match, name: string | undefined) => {
      const value = name === undefined ? "$" : variableOf(variables, name);
      if (value) return value;
      throw new HyveError(`The output ${key} needs the variable "${name}", which is not set`, {
        code: "variable-not-set",
        hint: "The state holds the variable's name in place of its secret value. Set it again.",
      });
    }),
  ]);
  return { ...state.driverOutputs, ...Object.fromEntries(resolved) };
}

export function referencedVariables(state: ClusterState): string[] {
  const references = secretOutputsOf(state).flatMap(([, it]) => [...it.matchAll(REFERENCE)]);
  return [...new Set(references.flatMap(([, name]) => name ?? []))];
}

function secretOutputsOf({ driverOutputs, secretOutputs = [] }: ClusterState): [string, string][] {
  return Object.entries(driverOutputs).filter(([key]) => secretOutputs.includes(key));
}

function withReferences(text: string, [first, ...rest]: [string, string][]): string {
  if (!first) return text.replaceAll("$", () => "$$");
  const [name, secret] = first;
  return text.split(secret).map((part) => withReferences(part, rest)).join(`\${${name}}`);
}
