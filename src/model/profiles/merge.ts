// How the layers of a cluster become one definition. A layer is a profile, or the cluster itself.
import { isExplicitNull, isNull, type Node, type Pair } from "../yaml/nodes.ts";

/** Whether the value at this path is free-form data, such as Helm's, where `null` is a value. */
export type KeepsNull = (path: readonly string[]) => boolean;

/** The profiles in the order in which they apply, or the chain of names that ends in a fault. */
export type LayerOrder =
  | { order: string[]; fault?: undefined }
  | { fault: "missing" | "cycle" | "too deep"; chain: string[] };

/** Depth first, each once. `parentsOf` gives `undefined` for a profile that does not exist. */
export function layerOrder(
  names: readonly string[],
  parentsOf: (name: string) => readonly string[] | undefined,
  maxDepth: number,
): LayerOrder {
  const done = new Set<string>();
  const visit = (names: readonly string[], above: string[]): LayerOrder | undefined => {
    for (const name of names) {
      if (done.has(name)) continue;
      const chain = [...above, name];
      if (above.includes(name)) return { fault: "cycle", chain };
      if (chain.length > maxDepth) return { fault: "too deep", chain };
      const parents = parentsOf(name);
      if (!parents) return { fault: "missing", chain };
      const fault = visit(parents, chain);
      if (fault) return fault;
      done.add(name);
    }
    return undefined;
  };
  return visit(names, []) ?? { order: [...done] };
}

/** The declarations of each entry, in the place of its first. */
export function groupEntries<T extends { name: string }>(layers: readonly (readonly T[])[]): T[][] {
  return [...Map.groupBy(layers.flat(), ({ name }) => name).values()];
}

/** Maps merge, and anything else replaces. `null` removes a key, and an empty value is absent. */
export function merge(base: Node, over: Node, keepsNull: KeepsNull, path: string[] = []): Node {
  if (base.type !== "map" || over.type !== "map") return over;
  const pairs = new Map<string, Pair>();
  // Helm's `a.b: 1` and `a: {b: 2}` are two keys for one value, of which the later wins.
  const families = new Map<string, Set<string>>();
  const familyOf = (name: string): Set<string> =>
    families.getOrInsert(stepsOf(name)[0]!, new Set());
  const putLast = (pair: Pair): void => {
    const name = pair.key.text;
    pairs.delete(name);
    pairs.set(name, pair);
    familyOf(name).delete(name);
    familyOf(name).add(name);
  };
  base.pairs.forEach(putLast);

  for (const pair of over.pairs) {
    const { key: { text: name }, value } = pair;
    const [inherited, inner] = [pairs.get(name), [...path, name]];
    const isData = keepsNull(inner);
    if (!isData && isExplicitNull(value)) pairs.delete(name);
    if (!isData && value.type === "scalar" && isNull(value)) continue;
    const merged = inherited ? merge(inherited.value, value, keepsNull, inner) : value;
    const result = merged === value ? pair : { key: inherited!.key, value: merged };
    if (!isData) {
      pairs.set(name, result);
      continue;
    }
    // A merged map brings old values along, which must not overtake the keys that replaced them.
    const family = merged === value ? [] : [...familyOf(name)];
    const later = family.slice(family.indexOf(name) + 1).flatMap((it) => pairs.get(it) ?? []);
    putLast(result);
    later.filter(({ key, value: own }) => !overlap(stepsOf(key.text), own, stepsOf(name), value))
      .forEach(putLast);
  }
  return { ...base, pairs: [...pairs.values()], resolved: undefined };
}

/** `a.b[0]` lies in `a`, and there in `b`. */
function stepsOf(key: string): string[] {
  return key.split(/(?<!\\)[.[]/).map((step) => step.replaceAll("\\.", "."));
}

/** Whether two values, each at the end of its steps, set one same thing. */
function overlap(steps: string[], value: Node, otherSteps: string[], other: Node): boolean {
  if (steps.length > otherSteps.length) return overlap(otherSteps, other, steps, value);
  if (steps.some((step, at) => step !== otherSteps[at])) return false;
  const rest = otherSteps.slice(steps.length);
  if (value.type !== "map" || (rest.length === 0 && other.type !== "map")) return true;
  return value.pairs.some((pair) => overlap([pair.key.text], pair.value, rest, other));
}
