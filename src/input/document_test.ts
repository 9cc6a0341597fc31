import assert from "node:assert/strict";
import * as fc from "fast-check";
import * as z from "zod";
import { oneLine, refusalsOf } from "../../test/input/problems.ts";
import { HyveError } from "../model/errors.ts";
import { Document, parseDocument } from "./document.ts";
import { formatYaml } from "./yaml/format.ts";

const schema = z.object({
  name: z.string(),
  count: z.int().optional(),
  delete: z.boolean().default(false),
  mode: z.enum(["local", "cicd"]).optional(),
  params: z.record(z.string(), z.string()).optional(),
  resources: z.array(z.union([z.string(), z.object({ env: z.string() })])).default([]),
  spec: z.object({ region: z.string().optional() }).optional(),
});

const errorsOf = (text: string): string[] =>
  refusalsOf(() => parseDocument(text, "f", schema)).map(oneLine);

Deno.test("an unquoted scalar keeps its text wherever only text is wanted", () => {
  const json = z.json();
  const cases: [z.ZodType, string, unknown][] = [
    [z.array(z.string()), "[1.10, 008, no, 0x1F, 1e3, null]", [
      "1.10",
      "008",
      "no",
      "0x1F",
      "1e3",
      "null",
    ]],
    [z.record(z.string(), z.string()), "{on: 1.0, 010: }", { on: "1.0", "010": "" }],
    [z.string().transform((text) => `v${text}`).optional(), "1.10", "v1.10"],
    [z.preprocess((value) => value, z.lazy(() => z.enum(["1.10"]))), "1.10", "1.10"],
    [z.tuple([z.string(), z.number(), z.boolean()]), "[010, 010, yes]", ["010", 8, true]],
    [z.array(z.union([z.string(), z.number()])), "[1.10, no]", [1.1, "no"]],
    [z.object({ a: z.string() }).and(z.object({ b: z.number() })), "{a: 1, b: 1}", {
      a: "1",
      b: 1,
    }],
    [
      z.discriminatedUnion("is", [
        z.object({ is: z.literal("count"), value: z.number() }),
        z.object({ is: z.literal("text"), value: z.string() }),
      ]),
      "{is: text, value: 1.10}",
      { is: "text", value: "1.10" },
    ],
    [
      z.record(z.string(), z.union([z.string(), z.array(json), z.record(z.string(), json)])),
      "{tag: 1.10, nested: {count: 2, off: false, quoted: '2', none: null}}",
      { tag: "1.10", nested: { count: 2, off: false, quoted: "2", none: null } },
    ],
  ];
  for (const [type, text, value] of cases) assert.deepEqual(parseDocument(text, "f", type), value);
});

Deno.test("the ways in which people write a file give one result", () => {
  const expected = { name: "a\nb\n", delete: true, resources: [] };
  for (
    const text of [
      "name: |\n  a\n  b\ndelete: true\n",
      "---\r\nname: |\r\n  a\r\n  b\r\ndelete: True\r\nresources:\r\n...\r\n",
      "%YAML 1.1\n---\nname: |\n  a\n  b\ndelete: yes\nresources: [\n]\n---\n# the end",
      'x-base: &base {name: "a\\nb\\n", delete: false}\ndelete: true\n<<: *base',
      '{\n\t"name": "a\\nb\\n",\n\t"delete": true,\n\t"count": null\n}',
    ]
  ) {
    const warn = (): never => assert.fail(`A warning for ${text}`);
    assert.deepEqual(parseDocument(text, "f", schema, warn), expected);
  }
});

Deno.test("every problem comes at once, in order, with its place and a way out", () => {
  const text = [
    "Resources: [{env: [a]}, []]",
    "delte: true",
    "count: '3'",
    "mode: Local",
    "params: {a: 1, a: 2}",
  ].join("\n");
  assert.deepEqual(errorsOf(text), [
    'f:1:1: Unknown key "Resources" | Did you mean "resources"?',
    "f:1:1: name is required",
    "f:1:14: resources[0].env: expected text, found a list",
    "f:1:25: resources[1]: expected text or a map, found a list",
    'f:2:1: Unknown key "delte" | Did you mean "delete"?',
    "f:3:8: count: expected a number, found text | Write it without quotes.",
    'f:4:7: mode: expected "local" or "cicd" | Did you mean "local"?',
    'f:5:16: Duplicate key "a" | It is also on line 5. Join the two, or remove one.',
  ]);
  assert.equal(
    refusalsOf(() => parseDocument(text, "f", schema))[4]!.location!.text,
    "delte: true",
  );
});

Deno.test("a key that is no near miss of an absent one is only a warning", () => {
  const warnings: string[] = [];
  const text = "name: a\nnames: b\nresourzez: []\nregion: c\n";
  parseDocument(text, "f", schema, (problem) => warnings.push(oneLine(problem)));
  assert.deepEqual(warnings, [
    'f:2:1: Unknown key "names" is ignored | Did you mean "name"?',
    'f:3:1: Unknown key "resourzez" is ignored | Did you mean "resources"?',
    'f:4:1: Unknown key "region" is ignored | Indent it under "spec".',
  ]);
});

Deno.test("text that is not one YAML document is refused with its cause", () => {
  const cases = {
    "spec:\n\tregion: a\n": /^f:2:1: .* tab/,
    "name: 'a\ncount: 1\n": /^f:2:1: .* quote or bracket/,
    'name: "a\nmode: "local"\n': /^f:2:1: .* quote or bracket/,
    "resources: [\n]\nspec:\n\tregion: a": /^f:4:1: .* tab/,
    "name: a: b\n": /^f:1:8: .* quote a value/,
    "name: *a\n": /^f:1:7: .* no complete anchor/,
    "name: !pass\n": /Unknown YAML tag/,
    "name: {{ .Values.a }}\n": /^f:1:8: .* templates/,
    "name:\u00a0a\ncount: 1\n": /^f:1:6: .* no-break space/,
    "name: a\nresources:\n\u00a0\u00a0- env: a\n": /^f:3:1: .* no-break space/,
    "```yaml\nname: a\n```\n": /^f:1:1: .* Markdown fence/,
    "name: a\n---\nname: b\n": /^f:3:1: .* more than one/,
    "name: a\n<<<<<<< HEAD\ncount: 1\n=======\n": /^f:2:1: .* conflict markers/,
    "- name: a\n": /^f:1:1: The document: expected a map, found a list/,
  };
  for (const [text, expected] of Object.entries(cases)) assert.match(errorsOf(text)[0]!, expected);
});

Deno.test("a value's problems name the object instead of a line", () => {
  const problems = refusalsOf(() => Document.fromValue({ count: 1.5 }, "team/a").parse(schema));
  assert.deepEqual(problems.map(oneLine), [
    "team/a: name is required",
    "team/a: count: expected a whole number, found a number",
  ]);
});

const ALPHABET = [..."-+._:#,[]{}&*!|>'\"%<?~ \t\n\r\\0178xeoynN\u0085\u00a0\u2028"];

Deno.test("whatever is written is read back unchanged", async () => {
  const text = fc.string({ unit: fc.constantFrom(...ALPHABET), maxLength: 5 });
  const scalar = fc.oneof(
    text,
    text,
    fc.integer(),
    fc.double({ min: 1e-9, max: 1e30, noNaN: true }),
    fc.boolean(),
  );
  const value = fc.dictionary(text, fc.array(scalar), { noNullPrototype: true });
  await fc.assert(
    fc.property(value, fc.constantFrom(-1, 0, 1), (data, flowLevel) => {
      assert.deepEqual(parseDocument(formatYaml(data, flowLevel), "f", z.unknown()), data);
    }),
    { seed: 6, numRuns: 1000 },
  );
});

Deno.test("no text crashes the reader", async () => {
  const unit = fc.constantFrom(
    ...ALPHABET,
    "name: ",
    "resources:\n",
    "- ",
    "&a ",
    "*a",
    "<<: ",
    "---\n",
  );
  await fc.assert(
    fc.property(fc.string({ unit, maxLength: 12 }), (text) => {
      try {
        return typeof parseDocument(text, "f", schema).name === "string";
      } catch (error) {
        return error instanceof HyveError && error.problem.location!.column > 0;
      }
    }),
    { seed: 7, numRuns: 5000 },
  );
});
