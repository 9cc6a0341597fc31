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
  const pairs = new Map<string, Pair>(base.pairs.map((pair) => [pair.key.text, pair]));
  for (const pair of over.pairs) {
    const { key: { text: name }, value } = pair;
    const [inherited, inner] = [pairs.get(name), [...path, name]];
    const isData = keepsNull(inner);
    // Helm's `a.b: 1` and `a: {b: 2}` are two keys for one value, of which the later wins.
    if (isData || isExplicitNull(value)) pairs.delete(name);
    if (!isData && value.type === "scalar" && isNull(value)) continue;
    const merged = inherited ? merge(inherited.value, value, keepsNull, inner) : value;
    pairs.set(name, merged === value ? pair : { key: inherited!.key, value: merged });
  }
  return { ...base, pairs: [...pairs.values()], resolved: undefined };
}
