import { variableOf, type Variables } from "../model/config.ts";

const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}|\$([A-Za-z_]\w*)/g;

/**
 * Expands as a shell would: `${NAME}` is empty when unset, and `${NAME:-default}` works. But `$NAME`
 * stays as written when unset, as in a password, and `$${` is a literal `${`.
 */
export function interpolate(text: string, variables: Variables): string {
  return text.replace(REFERENCE, (match, braced?: string, fallback?: string, bare?: string) => {
    const name = braced ?? bare;
    if (name === undefined) return "${";
    const value = variableOf(variables, name);
    return bare ? value ?? match : value || (fallback ?? "");
  });
}

/** Lays an `env` block over `base`. Each value sees `ambient`, `base` and the values before it. */
export function withEnv(
  base: Variables,
  env: Variables | undefined,
  ambient: Variables,
): Variables {
  const [result, visible] = [{ ...base }, { ...ambient, ...base }];
  for (const [name, text] of Object.entries(env ?? {})) {
    result[name] = visible[name] = interpolate(text, visible);
  }
  return result;
}

/** Stands for the path of one of a script's files, which only the executor knows. */
export function placeholder(file: string): string {
  return `\0${file}\0`;
}

/**
 * Leaves to the shell what we cannot set: values that hold a placeholder, and a variable of `files`
 * that the workflow sets itself. The values still travel in the environment, never in the prologue.
 */
export function deferToShell(
  variables: Variables,
  files: Variables,
): { env: Variables; prologue: string } {
  const env: Record<string, string> = {};
  const assignments: string[] = [];
  let count = 0;
  for (const [name, value] of Object.entries(variables)) {
    const parts = value.split(/\0(\w+)\0/);
    if ((parts.length === 1 && !Object.hasOwn(files, name)) || !/^[A-Za-z_]\w*$/.test(name)) {
      env[name] = value;
      continue;
    }
    const names = parts.map((part, at) => {
      if (at % 2 === 1) return part;
      env[`_HYVE_${++count}`] = part;
      return `_HYVE_${count}`;
    });
    assignments.push(`${name}="${names.map((part) => `\${${part}}`).join("")}"`);
  }
  return { env, prologue: assignments.length > 0 ? `export ${assignments.join(" ")}; ` : "" };
}
