import {
  type AliasEvent,
  COLLECTION_STYLE,
  EVENT_ID,
  getScalarValue,
  type MappingEvent,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
} from "js-yaml";
import {
  isNull,
  type List,
  type Mapping,
  type Node,
  type Pair,
  type Scalar,
} from "../../model/yaml/nodes.ts";
import { formatCount, LIMITS, SIZE_LIMIT_TEXT } from "../limits.ts";
import type { SourceText } from "./source_text.ts";
import { noBreakSpace, parseSections, type Section, TOO_DEEP } from "./syntax.ts";

export { isNull, type List, type Mapping, type Node, type Pair, type Scalar };

/** What a node amounts to once its aliases are expanded. */
interface ExpandedSize {
  values: number;
  characters: number;
  depth: number;
}

const UP_TO_DASH = /(?:[^#-]|#.*\r?\n)*-/y;

/** The root of each document that is not empty. */
export function* parseTrees(source: SourceText): Generator<Node> {
  const total: ExpandedSize = { values: 0, characters: 0, depth: 0 };
  for (const section of parseSections(source)) {
    for (const root of new Composer(source, section, total).documents()) {
      if (root.type !== "scalar" || !isNull(root)) yield root;
    }
  }
}

/** The maps that a `<<` key brings in, the one that wins first. Nothing for any other key. */
export function mergedMaps({ key, value }: Pair, source: SourceText): Mapping[] | undefined {
  if (key.text !== "<<" || !key.plain) return undefined;
  const maps = value.type === "list" ? value.items : [value];
  if (maps.every((node) => node.type === "map")) return maps;
  throw source.error(key.start, 'Invalid YAML: "<<" needs a map, or a list of maps');
}

class Composer {
  readonly #anchors = new Map<string, ExpandedSize & { node: Node }>();
  #next = 0;
  #offset = 0;

  /** `total.depth` is the deepest level reached since the innermost open anchor began. */
  constructor(
    readonly source: SourceText,
    readonly section: Section,
    readonly total: ExpandedSize,
  ) {}

  *documents(): Generator<Node> {
    while (this.#next < this.section.events.length) {
      const { type } = this.section.events[this.#next]!;
      if (type === EVENT_ID.DOCUMENT || type === EVENT_ID.POP) this.#next++;
      else yield this.#node(0);
    }
  }

  #node(depth: number): Node {
    const event = this.section.events[this.#next++] as
      | AliasEvent
      | MappingEvent
      | ScalarEvent
      | SequenceEvent;
    if (event.type === EVENT_ID.ALIAS) return this.#alias(event, depth);
    if (event.anchorStart < 0) return this.#content(event, depth);
    const before = { ...this.total };
    this.total.depth = depth;
    const node = this.#content(event, depth);
    node.anchored = true;
    this.#anchors.set(this.section.text.slice(event.anchorStart, event.anchorEnd), {
      node,
      values: this.total.values - before.values,
      characters: this.total.characters - before.characters,
      depth: this.total.depth - depth,
    });
    this.total.depth = Math.max(this.total.depth, before.depth);
    return node;
  }

  #content(event: MappingEvent | ScalarEvent | SequenceEvent, depth: number): Node {
    if (event.type === EVENT_ID.SCALAR) return this.#scalar(event, depth);
    const start = this.#offset = this.section.inFile(event.start);
    const flow = event.style === COLLECTION_STYLE.FLOW;
    this.#measure(1, 0, depth + 1);
    if (event.type === EVENT_ID.SEQUENCE) {
      const items: Node[] = [];
      while (!this.#closes()) {
        if (!flow) this.#passDash();
        items.push(this.#node(depth + 1));
      }
      return { type: "list", start, anchored: false, flow, items };
    }
    const pairs: Pair[] = [];
    while (!this.#closes()) {
      const key = this.#node(depth + 1);
      if (key.type !== "scalar") {
        throw this.source.error(
          key.start,
          "Invalid YAML: a key is a list or a map",
          'Quote a value that starts with "{{". Hyve does not render templates.',
        );
      }
      if (key.plain && key.text.startsWith("\u00a0")) throw noBreakSpace(this.source, key.start);
      pairs.push({ key, value: this.#node(depth + 1) });
    }
    return { type: "map", start, anchored: false, flow, pairs };
  }

  #scalar(event: ScalarEvent, depth: number): Scalar {
    const { inFile, text: written } = this.section;
    const { style, valueStart, valueEnd, tagStart, tagEnd } = event;
    const quote = style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED;
    const start = valueStart < 0 ? this.#offset : inFile(valueStart - Number(quote));
    const end = this.#offset = valueStart < 0 ? start : inFile(valueEnd + Number(quote));
    const text = getScalarValue(written, event);
    const tag = tagStart < 0 ? undefined : written.slice(tagStart, tagEnd);
    this.#measure(1, text.length, depth);
    const plain = style === SCALAR_STYLE.PLAIN;
    return { type: "scalar", start, anchored: false, end, text, plain, tag };
  }

  #alias({ anchorStart, anchorEnd }: AliasEvent, depth: number): Node {
    const start = this.section.inFile(anchorStart - 1);
    const anchor = this.#anchors.get(this.section.text.slice(anchorStart, anchorEnd));
    if (!anchor) {
      throw this.source.error(
        start,
        "Invalid YAML: this alias has no complete anchor before it",
        'Quote a value that starts with "*".',
      );
    }
    const end = this.#offset = this.section.inFile(anchorEnd);
    this.#measure(anchor.values, anchor.characters, depth + anchor.depth);
    return { ...anchor.node, anchored: false, alias: { start, end } };
  }

  /** An item that is left empty has no offset of its own, so it gets that of its dash. */
  #passDash(): void {
    const event = this.section.events[this.#next]!;
    if (event.type !== EVENT_ID.SCALAR || event.valueStart >= 0) return;
    UP_TO_DASH.lastIndex = this.#offset;
    if (UP_TO_DASH.test(this.source.text)) this.#offset = UP_TO_DASH.lastIndex;
  }

  #closes(): boolean {
    if (this.section.events[this.#next]!.type !== EVENT_ID.POP) return false;
    this.#next++;
    return true;
  }

  #measure(values: number, characters: number, depth: number): void {
    const { total } = this;
    total.values += values;
    total.characters += characters;
    total.depth = Math.max(total.depth, depth);
    if (depth > LIMITS.depth) throw this.source.error(this.#offset, TOO_DEEP);
    if (total.values <= LIMITS.values && total.characters <= LIMITS.size) return;
    const limit = `${formatCount(LIMITS.values)} values or ${SIZE_LIMIT_TEXT}`;
    throw this.source.error(
      this.#offset,
      `The file is over the limit of ${limit}, counting what its aliases repeat`,
    );
  }
}
