import assert from "node:assert/strict";
import * as fc from "fast-check";
import { refusalsOf } from "../../test/input/problems.ts";
import { expand } from "./expand.ts";

const variables: Record<string, string> = { A: "1", EMPTY: "", TRICKY: "$& ${A} $1" };
const lookup = (name: string): string | undefined => variables[name];

Deno.test("only the braced form is replaced, once", () => {
  const cases = {
    "${A}-${A}": "1-1",
    "[${EMPTY}]": "[]",
    "${TRICKY}": "$& ${A} $1",
    "$A $ $$ ${} ${A ${1} ${A:-x} ${a.b}": "$A $ $$ ${} ${A ${1} ${A:-x} ${a.b}",
    "$${A} $${UNSET} $${A:-x}": "${A} ${UNSET} ${A:-x}",
  };
  for (const [text, expected] of Object.entries(cases)) {
    assert.equal(expand(text, lookup), expected);
  }
});

Deno.test("one error names every unset variable once", () => {
  const [problem] = refusalsOf(() => expand("${X} ${A} ${Y} ${X} ${constructor}", lookup));
  assert.equal(problem!.message, 'variables "X", "Y", "constructor" are not set');
});

Deno.test("any value arrives whole, and any text can be escaped", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."${}A&1\\\n") });
  await fc.assert(
    fc.property(text, text, (literal, value) => {
      const escaped = literal.replaceAll("${", () => "$${");
      assert.equal(expand(`${escaped} \${V}`, () => value), `${literal} ${value}`);
    }),
    { seed: 3, numRuns: 2000 },
  );
});
