import { HyveError } from "../model/errors.ts";
import { hint, VARIABLES } from "../model/hints.ts";

export const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)\}/g;

/** Replaces each `${NAME}`, once: a value is never scanned. `$${` gives a literal `${`. */
export function expand(text: string, lookup: (name: string) => string | undefined): string {
  const unset = new Set<string>();
  const expanded = text.replace(REFERENCE, (_match, name: string | undefined) => {
    if (name === undefined) return "${";
    const value = lookup(name);
    // A lookup in a plain object finds a function under a name such as "constructor".
    if (typeof value === "string") return value;
    unset.add(name);
    return "";
  });
  if (unset.size === 0) return expanded;
  const names = [...unset].map((name) => `"${name}"`).join(", ");
  const [first] = unset;
  const them = unset.size === 1 ? "it" : "them";
  throw new HyveError(
    unset.size === 1 ? `variable ${names} is not set` : `variables ${names} are not set`,
    {
      code: "variable-not-set",
      hint: hint`Set ${them} in ${VARIABLES}. For the literal text, write $\${${first!}}.`,
    },
  );
}
