// YAML as it was written: each value keeps its text and its place.

export interface Place {
  /** An offset in the file. A value that is left empty has that of what comes before it. */
  start: number;
  /** The file, for a node that may be merged with those of other files. */
  origin?: string;
  /** The node stands for a value that is not known yet, so nothing is wrong with it. */
  standIn?: boolean;
}

interface Located extends Place {
  anchored: boolean;
  /** Set where an alias stands for the node: the alias's own place. */
  alias?: { start: number; end: number };
}

export interface Scalar extends Located {
  type: "scalar";
  end: number;
  text: string;
  /** Neither quoted nor a block, so its text decides its type. */
  plain: boolean;
  tag: string | undefined;
}

export interface List extends Located {
  type: "list";
  /** Written in brackets. */
  flow: boolean;
  items: Node[];
}

export interface Mapping extends Located {
  type: "map";
  flow: boolean;
  /** As written: merge keys and duplicates are still here. */
  pairs: Pair[];
  /** Kept by `pairsOf`. */
  resolved?: Map<string, Pair>;
}

export interface Pair {
  key: Scalar;
  value: Node;
}

export type Node = Scalar | List | Mapping;

const NULL = /^(?:|~|null|Null|NULL)$/;

export function isNull({ plain, tag, text }: Scalar): boolean {
  return tag ? tag === "!!null" : plain && text.length <= 4 && NULL.test(text);
}

/** `null` or `~`, as opposed to a value that is left empty. */
export function isExplicitNull(node: Node): boolean {
  return node.type === "scalar" && isNull(node) && node.text !== "";
}
