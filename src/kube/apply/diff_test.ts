import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import * as fc from "fast-check";
import { differences } from "./diff.ts";
import { at } from "../json.ts";

const [a, b, c] = [{ name: "a" }, { name: "b" }, { name: "c" }];

const cases: Record<string, [before: unknown, after: unknown, expected: unknown[][]]> = {
  "a key that needs quotes": [{ m: { "a.b/c": 1 } }, { m: {} }, [['m["a.b/c"]', 1, undefined]]],
  "a list of scalars, whole": [{ l: [1, 2] }, { l: [2] }, [["l", [1, 2], [2]]]],
  "an item by its name": [{ l: [a, c] }, { l: [a, b, c] }, [["l[name=b].name", undefined, "b"]]],
  "a new order": [{ l: [a, b] }, { l: [b, a] }, [["l[*].name", ["a", "b"], ["b", "a"]]]],
  "an inserted item alone": [{ l: [{ p: 1 }] }, { l: [{ p: 2 }, { p: 1 }] }, [[
    "l[0].p",
    undefined,
    2,
  ]]],
  "items that share a name": [{ l: [a, a] }, { l: [a] }, [["l[0].name", "a", undefined]]],
  "an empty map that is new": [{}, { emptyDir: {} }, [["emptyDir", undefined, {}]]],
  "a change of type": [{ x: { y: 1 } }, { x: null }, [["x", { y: 1 }, null]]],
  "a key that every object inherits": [{}, { constructor: 1 }, [["constructor", undefined, 1]]],
};

for (const [name, [before, after, expected]] of Object.entries(cases)) {
  Deno.test(`differences show ${name}`, () => {
    assert.deepEqual(differences(before, after).map((d) => [d.path, d.before, d.after]), expected);
  });
}

Deno.test("there are differences exactly when two values are not equal", async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, fc.constantFrom("a", "b", null), tie("map"), tie("list")),
    map: fc.dictionary(fc.constantFrom("name", "x"), tie("value"), { noNullPrototype: true }),
    list: fc.array(tie("map"), { maxLength: 3 }),
  }));
  await fc.assert(
    fc.property(value, value, (before, after) => {
      const found = differences(before, after);
      assert.equal(found.length === 0, isDeepStrictEqual(before, after));
      assert.deepEqual(differences(before, structuredClone(before)), []);
      for (const { path, steps, before: old } of found) {
        if (!path.includes("*")) assert.deepEqual(at(before, ...steps), old);
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});
