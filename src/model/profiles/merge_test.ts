import assert from "node:assert/strict";
import * as fc from "fast-check";
import type { Json } from "../public_types.ts";
import type { Node, Scalar } from "../yaml/nodes.ts";
import { groupEntries, layerOrder, merge } from "./merge.ts";

const place = { start: 0, anchored: false };
/** A value that is left empty. */
const EMPTY = "(empty)";

function scalar(text: string, plain: boolean): Scalar {
  return { ...place, type: "scalar", end: 0, text, plain, tag: undefined };
}

function nodeOf(value: Json | undefined): Node {
  if (value === EMPTY) return scalar("", true);
  if (typeof value !== "object" || !value) return scalar(JSON.stringify(value), true);
  if (Array.isArray(value)) return { ...place, type: "list", flow: true, items: value.map(nodeOf) };
  const pairs = Object.entries(value).map(([key, it]) => ({
    key: scalar(key, false),
    value: nodeOf(it),
  }));
  return { ...place, type: "map", flow: true, pairs };
}

function valueOf(node: Node): Json {
  if (node.type === "scalar") return JSON.parse(node.text || "null");
  if (node.type === "list") return node.items.map(valueOf);
  return Object.fromEntries(node.pairs.map(({ key, value }) => [key.text, valueOf(value)]));
}

const inData = ([first, second]: readonly string[]): boolean => first === "data" && !!second;
const merged = (...layers: Json[]): Json =>
  valueOf(layers.map(nodeOf).reduce((base, over) => merge(base, over, inData)));

Deno.test("maps merge, anything else replaces, and null removes", () => {
  const cases: [string, Json, Json, Json][] = [
    ["maps", { a: { b: 1, c: 2 } }, { a: { c: 3 }, d: 4 }, { a: { b: 1, c: 3 }, d: 4 }],
    ["lists", { a: [1, 2] }, { a: [3] }, { a: [3] }],
    ["another type", { a: { b: 1 }, c: 1 }, { a: 2, c: { d: 1 } }, { a: 2, c: { d: 1 } }],
    ["null", { a: 1, b: { c: 1 } }, { a: null, b: { c: null }, z: null }, { b: {} }],
    ["an empty value", { a: { b: 1 } }, { a: EMPTY, c: EMPTY }, { a: { b: 1 } }],
    ["null in data", { data: { a: 1 } }, { data: { a: null } }, { data: { a: null } }],
    ["null for all data", { data: { a: 1 } }, { data: null }, {}],
  ];
  for (const [name, base, over, expected] of cases) {
    assert.deepEqual(merged(base, over), expected, name);
  }
});

Deno.test("in data, the keys of a later layer come last", () => {
  const { data } = merged({ data: { a: { b: 1 }, "a.b": 2 } }, { data: { a: { b: 3 } } }) as {
    data: object;
  };
  assert.deepEqual(Object.keys(data), ["a.b", "a"]);
});

Deno.test("a merged map does not bring back a value that a dotted key replaced", () => {
  const keys = (...layers: Json[]): string[] =>
    Object.keys((merged(...layers.map((data) => ({ data }))) as { data: object }).data);
  const base = { a: { b: 1, c: [1] } };
  assert.deepEqual(keys(base, { "a.b": 2 }, { a: { d: 3 } }), ["a", "a.b"]);
  assert.deepEqual(keys(base, { "a.b": 2, a: { d: 3 } }), ["a", "a.b"]);
  assert.deepEqual(keys(base, { "a.b": 2, "a.c[0]": 2 }, { a: { b: 3 } }), ["a.b", "a", "a.c[0]"]);
  assert.deepEqual(keys({ "a.b": { c: 1 } }, { a: { b: { c: 2 } } }, { "a.b": { d: 3 } }), [
    "a.b",
    "a",
  ]);
});

Deno.test("merging changes no layer, can be repeated, and loses no value of the last layer", () => {
  const { map } = fc.letrec<{ map: Json; value: Json }>((tie) => ({
    map: fc.dictionary(fc.constantFrom("a", "b", "data"), tie("value"), { noNullPrototype: true }),
    value: fc.oneof({ maxDepth: 3 }, fc.nat(3), fc.array(fc.nat(3)), tie("map")),
  }));
  const leaves = (value: Json | undefined, path = ""): string[] =>
    typeof value !== "object" || Array.isArray(value)
      ? [`${path}=${JSON.stringify(value)}`]
      : Object.entries(value!).flatMap(([key, it]) => leaves(it, `${path}/${key}`));
  fc.assert(fc.property(map, map, (base, over) => {
    const nodes = [nodeOf(base), nodeOf(over)] as const;
    const result = valueOf(merge(...nodes, inData));
    assert.deepEqual(nodes, [nodeOf(base), nodeOf(over)]);
    assert.deepEqual(merged(base, over, over), result);
    assert.deepEqual([merged(base, {}), merged({}, base), merged(base, base)], [base, base, base]);
    const [kept, given] = [new Set(leaves(result)), new Set([...leaves(base), ...leaves(over)])];
    assert.ok(kept.isSupersetOf(new Set(leaves(over))) && kept.isSubsetOf(given));
  }));
});

Deno.test("profiles apply depth first, each once", () => {
  const parents: Record<string, string[]> = {
    base: [],
    eu: ["base"],
    prod: ["base"],
    all: ["prod", "eu"],
    a: ["b"],
    b: ["a"],
    lost: ["nothing"],
    deep: ["all"],
  };
  const cases: [string[], object][] = [
    [["all", "base", "all"], { order: ["base", "prod", "eu", "all"] }],
    [["eu", "prod"], { order: ["base", "eu", "prod"] }],
    [["a"], { fault: "cycle", chain: ["a", "b", "a"] }],
    [["lost"], { fault: "missing", chain: ["lost", "nothing"] }],
    [["deep"], { fault: "too deep", chain: ["deep", "all", "prod", "base"] }],
  ];
  for (const [names, expected] of cases) {
    assert.deepEqual(layerOrder(names, (name) => parents[name], 3), expected);
  }
});

Deno.test("an entry keeps the place of its first declaration", () => {
  const [a, b, c] = [{ name: "a" }, { name: "b" }, { name: "c" }];
  assert.deepEqual(groupEntries([[a, b], [c, a]]), [[a, a], [b], [c]]);
});
