import assert from "node:assert/strict";
import { oneLine, refusalsOf } from "../../test/input/problems.ts";
import { parseObjects, parseYaml } from "./manifests.ts";

const object = (name: string): string =>
  `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}`;
const refusal = (text: string): string => oneLine(refusalsOf(() => parseObjects(text, "m"))[0]!);

Deno.test("empty documents are skipped, and lists flattened", () => {
  const text = `---\n# nothing\n---\n${object("a")}\n--- # next
kind: List\nitems:\n- ${object("b")}\n- {kind: List, items: null}\n---\n`;
  assert.deepEqual(parseObjects(text, "m").map(({ metadata }) => metadata.name), ["a", "b"]);
  assert.deepEqual(parseObjects("# nothing", "m"), []);
});

Deno.test("every document that is no object is named by its line", () => {
  const text = `apiVersion: v1\nkind: A\nmetadata:\n  name: 12\n---\nkind: B\n---\nwords\n`;
  assert.deepEqual(
    refusalsOf(() => parseObjects(text, "m")).map((it) => oneLine(it).split(" |")[0]),
    [
      "m:4:9: The object's metadata.name is not a string",
      "m:6:1: The object has no apiVersion",
      "m:8:1: The document is not a Kubernetes object",
    ],
  );
});

Deno.test("an error in a file that may hold a Secret quotes none of it", () => {
  for (
    const value of ["*hunter2", "!hunter2!x y", "!<hunter2%zz> y", "hunter2: x", '"hunter2\\q"']
  ) {
    for (const around of ["kind: Secret", '"kind":\n  "Secret"', "stringData: {}"]) {
      const problems = refusalsOf(() => parseObjects(`password: ${value}\n${around}\n`, "m"));
      assert.equal(problems[0]!.location!.line, 1);
      assert.doesNotMatch(JSON.stringify(problems), /hunter2/);
    }
  }
  const [problem] = refusalsOf(() => parseObjects("colour: red: x\nkind: ConfigMap\n", "m"));
  assert.equal(problem!.location!.text, "colour: red: x");
});

Deno.test("a key named __proto__ is a key like any other", () => {
  const [value] = parseYaml("__proto__: {a: 1}\n<<: {__proto__: {b: 2}}", "m");
  assert.equal(JSON.stringify(value), '{"__proto__":{"b":2}}');
});

Deno.test("input past a limit is refused with that limit", () => {
  const chain = (count: number, link: (alias: string) => string): string =>
    Array.from({ length: count }, (_, at) => `a${at + 1}: &a${at + 1} ${link(`*a${at}`)}`).join(
      "\n",
    );
  const cases: [string, RegExp][] = [
    [`a0: &a0 x\n${chain(40, (alias) => `[${alias}, ${alias}, ${alias}]`)}`, /3,000,000 values/],
    [`a0: &a0 {}\n${chain(40, (alias) => `{<<: [${alias}, ${alias}]}`)}`, /3,000,000 values/],
    [`a0: &a0 ${"x".repeat(1e6)}\n${chain(8, (alias) => `[${alias}, ${alias}]`)}`, /64 MiB/],
    [`a0: &a0 x\n${chain(300, (alias) => `[${alias}]`)}`, /200 levels/],
    ["[".repeat(10_000), /200 levels/],
    ["- ".repeat(10_000), /200 levels/],
    [`${"[".repeat(201)}${"]".repeat(201)}`, /200 levels/],
    [`[${"a,".repeat(2_000_001)}]`, /2,000,000 keys, items and commas/],
    ["a: &a [*a]", /no complete anchor/],
  ];
  for (const [text, expected] of cases) assert.match(refusal(text), expected);
  assert.equal(parseYaml(`${"[".repeat(200)}${"]".repeat(200)}`, "m").length, 1);
});

Deno.test("too many keys are refused before any is parsed", () => {
  // Parsing would stop at the tab.
  const text = `a:\n\tb: 1\n${`---\n${"k: v\n".repeat(1000)}`.repeat(1600)}`;
  assert.throws(() => parseYaml(text, "m"), /3,000,000 values/);
});
