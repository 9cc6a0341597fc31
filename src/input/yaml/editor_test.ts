import assert from "node:assert/strict";
import * as fc from "fast-check";
import { refusalsOf } from "../../../test/input/problems.ts";
import { removeItem, setTrue } from "./editor.ts";

const remove = (text: string, index: number): string => removeItem(text, "f", ["list"], index);
const mark = (text: string): string => setTrue(text, "f", ["spec"], "delete");

Deno.test("removing an item touches only that item", () => {
  const cases: [before: string, index: number, after: string][] = [
    ["list: # all\n- a # gone\n# about b\n- b\n", 0, "list: # all\n# about b\n- b\n"],
    ["list:\n  - a\nnext: 1\n", 0, "list:\nnext: 1\n"],
    ["list:\n- a\n- b", 1, "list:\n- a"],
    ["list:\n- |\n  a\n- b", 1, "list:\n- |\n  a\n"],
    ["list:\n-\n  k: 1\n-\n- c\n", 1, "list:\n-\n  k: 1\n- c\n"],
    ["x: &x {k: 1}\nlist:\n- *x\n- <<: *x\n", 0, "x: &x {k: 1}\nlist:\n- <<: *x\n"],
    ["list: [a, {k: [1]}, c]\n", 1, "list: [a, c]\n"],
    ["list: [a, 'b']\n", 1, "list: [a]\n"],
    ["list: [ a ]\n", 0, "list: [ ]\n"],
    ["list: [\n  a, # one\n  b # two\n]\n", 1, "list: [\n  a # one\n]\n"],
    ["list: [\n  a, # one\n  b, # two\n]\n", 0, "list: [\n  b, # two\n]\n"],
    ['{"list": [\n  {"k": 1},\n  {"k": 2}\n]}', 1, '{"list": [\n  {"k": 1}\n]}'],
  ];
  for (const [before, index, after] of cases) assert.equal(remove(before, index), after);
});

Deno.test("an edit that would change something else is refused", () => {
  for (const text of ["list:\n- &a {k: 1}\n- *a\n", "other: &l [a, b]\nlist: *l\n"]) {
    assert.match(refusalsOf(() => remove(text, 0))[0]!.message, /without changing something else/);
  }
});

Deno.test("setting a flag keeps the map's style", () => {
  const cases: [before: string, after: string][] = [
    ["spec:\n    # why\n    a: 1", "spec:\n    delete: true\n    # why\n    a: 1"],
    ["spec:\r\n  a: 1\r\n", "spec:\r\n  delete: true\r\n  a: 1\r\n"],
    ["spec:\n  delete: no # keep\n", "spec:\n  delete: true # keep\n"],
    ["spec:\n  delete:\n  a: 1\n", "spec:\n  delete: true\n  a: 1\n"],
    ["spec:\n  delete: true\n", "spec:\n  delete: true\n"],
    ["spec: {a: 1}\n", "spec: {delete: true, a: 1}\n"],
    ["spec: {}\n", "spec: {delete: true}\n"],
    ['{"spec": {\n  "a": 1\n}}', '{"spec": {\n  "delete": true,\n  "a": 1\n}}'],
    [
      "x: &x {delete: no}\nspec:\n  <<: *x\n",
      "x: &x {delete: no}\nspec:\n  delete: true\n  <<: *x\n",
    ],
  ];
  for (const [before, after] of cases) assert.equal(mark(before), after);
});

const ITEMS = [
  ["- plain"],
  ["- name: a # trailing", "  delete: true"],
  ["- {name: 'it''s', list: [1, {}, []], empty: }"],
  ["- name: a", "  # inside", "", "  values:", "    empty:"],
  ["- text: |", "    - not an item", "    # not a comment"],
  ["- text: >-", "    folded"],
  ['- "two', '  lines"'],
  ["-", "  name: below"],
  ["- &unused", "  keys: [", "    a, # first", "  ]"],
  ["- keys:", "  - a", "  - [b]"],
  ["- *shared"],
  ["- é: 🙂"],
];

Deno.test("whatever the layout, a removal gives the file that never had the item", async () => {
  const layout = fc.record({
    items: fc.array(
      fc.record({
        lines: fc.constantFrom(...ITEMS),
        above: fc.constantFrom([], ["# - note: [", ""], ["# note"]),
      }),
      { minLength: 1, maxLength: 5 },
    ),
    pick: fc.nat(),
    indent: fc.constantFrom("", "  ", "    "),
    end: fc.constantFrom("\n", "\r\n"),
    tail: fc.constantFrom([], ["# last", "next: 1"]),
  });
  await fc.assert(
    fc.property(layout, ({ items, pick, indent, end, tail }) => {
      const index = pick % items.length;
      const write = (without?: number): string => {
        const list = items.flatMap(({ above, lines }, at) =>
          at === without ? above : [...above, ...lines]
        );
        const body = list.map((line) => line && indent + line);
        return ["---", "x: &shared {a: 1}", "list:", ...body, ...tail, ""].join(end);
      };
      assert.equal(remove(write(), index), write(index));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

Deno.test("JSON stays JSON", async () => {
  const list = fc.array(fc.jsonValue({ maxDepth: 2 }), { minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.property(list, fc.nat(), fc.constantFrom("", "  ", "\t"), (items, pick, space) => {
      const index = pick % items.length;
      const edited = remove(JSON.stringify({ list: items }, null, space), index);
      assert.equal(
        JSON.stringify(JSON.parse(edited)),
        JSON.stringify({ list: items.toSpliced(index, 1) }),
      );
    }),
    { seed: 2, numRuns: 500 },
  );
});
