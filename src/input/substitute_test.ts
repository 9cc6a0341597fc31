import assert from "node:assert/strict";
import * as fc from "fast-check";
import { oneLine, refusalsOf } from "../../test/input/problems.ts";
import { HyveError } from "../model/errors.ts";
import { substituteObjects } from "./substitute.ts";

/** What follows the head of an object of this kind, with `${V}` replaced. */
function read(body: string, value: string, { kind = "Widget", secret = false } = {}) {
  const text = `apiVersion: v1\nkind: ${kind}\nmetadata: {name: a}\n${body}\n`;
  const variables = { lookup: () => value, isSecret: () => secret };
  const [object] = substituteObjects({ text, origin: "a.yaml" }, variables);
  const { apiVersion: _, kind: __, metadata: ___, ...rest } = object!;
  return JSON.parse(JSON.stringify(rest));
}

Deno.test("numbers, booleans and fragments are YAML, and all else is text", () => {
  const rows: [body: string, value: string, expected: object][] = [
    ["a: ${V}", "abc #def", { a: "abc #def" }],
    ["a: ${V}", "!abc", { a: "!abc" }],
    ["a: ${V}", "&abc d", { a: "&abc d" }],
    ["a: ${V}", " x: y ", { a: " x: y " }],
    ["a: ${V}", "[abc", { a: "[abc" }],
    ["a: ${V}", "one\ntwo\n", { a: "one\ntwo\n" }],
    ['a: "${V}"', 'x\\n"', { a: 'x\\n"' }],
    ["a: '${V}'", "it''s", { a: "it''s" }],
    ["a: {b: ${V}, c: d}", "x, y", { a: { b: "x, y", c: "d" } }],
    ["a: |\n  ${V}\n  end", "k: 1\nl: 2", { a: "k: 1\nl: 2\nend\n" }],
    ["a: |\n  ${V}\n  end", "k: 1\n  l: 2", { a: "k: 1\nl: 2\nend\n" }],
    ["a: b # ${V}", "x\nc: d", { a: "b" }],
    ["a: $${V} ${V}", "${V} #", { a: "${V} ${V} #" }],
    ["${V}: a", "x #y", { "x #y": "a" }],
    ["a: &x ${V}\nb: *x", "c #d", { a: "c #d", b: "c #d" }],
    ["a: ${V}", "3", { a: 3 }],
    ["a: ${V}.${V}", "5", { a: 5.5 }],
    ["a: ${V}", "no", { a: false }],
    ["a: ${V}", "", { a: null }],
    ["a: ${V}", "007", { a: "007" }],
    ["a: ${V}", "1.10", { a: "1.10" }],
    ["a: !!float ${V}", "1.10", { a: 1.1 }],
    ["defaultMode: ${V}", "0644", { defaultMode: 420 }],
    ["env: [{value: ${V}}]", "8080", { env: [{ value: "8080" }] }],
    ["a: ${V}", "[1, {b: c}]", { a: [1, { b: "c" }] }],
    ["a: [${V}]", "b, c", { a: ["b", "c"] }],
    ["a: {${V}}", "b: 1, c: 2", { a: { b: 1, c: 2 } }],
    ["a: ${V}", "\n  b: 1\n  c: 2", { a: { b: 1, c: 2 } }],
    ["a:\n  b: 1\n  ${V}", "c: 2\n  d: 3", { a: { b: 1, c: 2, d: 3 } }],
    ["a:\n  b: 1\n  ${V}", "", { a: { b: 1 } }],
    ["a:\n  - ${V}", "b: 1", { a: [{ b: 1 }] }],
    ["a:\n  - b\n  ${V}", "- c", { a: ["b", "c"] }],
  ];
  for (const [body, value, expected] of rows) {
    assert.deepEqual(read(body, value), expected, `${body} with ${value}`);
  }
  const json = '{"a": 1}';
  assert.deepEqual(read("data: {a: ${V}}", json, { kind: "ConfigMap" }), { data: { a: json } });
  assert.deepEqual(read("a: ${V}", "3", { secret: true }), { a: 3 });
  assert.deepEqual(read("a: ${V}", "no", { secret: true }), { a: "no" });
});

Deno.test("a value that could be YAML or text is refused, by variable and line", () => {
  for (const value of ['"quoted"', "x\nb: y"]) {
    const [problem] = refusalsOf(() => read("a: ${V}", value));
    assert.match(oneLine(problem!), /^a.yaml:4:4: The value of variable "V" /);
  }
  const [problem] = refusalsOf(() => read('a: "${V}" b', "c #d"));
  assert.equal(problem!.location!.text, 'a: "${V}" b');
});

Deno.test("any text arrives whole wherever it is put, or is refused by name", async () => {
  const unit = fc.constantFrom(..."\"'#!&*|>-?:,[]{}%@`\\$~ \n\r\t01.aé", "null", ": ", "${V}");
  const forms = ["${V}", '"${V}"', "'${V}'", "|-\n    ${V}"];
  const property = fc.property(fc.string({ unit, minLength: 1 }), (value) => {
    for (const form of forms) {
      const spec = read(`spec:\n  p: ${form}`, value, { secret: true }).spec;
      assert.equal(String(spec.p), value, form);
    }
    for (const form of forms.slice(0, 3)) {
      try {
        const { data } = read(`data:\n  p: ${form}`, value, { kind: "ConfigMap" });
        assert.equal(data.p, value, form);
      } catch (error) {
        if (!(error instanceof HyveError)) throw error;
        assert.match(error.message, /variable "V"/);
      }
    }
  });
  await fc.assert(property, { seed: 15, numRuns: 1500 });
});
