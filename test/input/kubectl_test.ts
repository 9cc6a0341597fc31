import assert from "node:assert/strict";
import { parseObjects } from "../../src/input/manifests.ts";
import { sandbox, unique } from "../support/mod.ts";

const head = (name: string): string =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}, namespace: a}\n`;
const json = (name: string) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "a" },
  data: { text: "é 🙂 / no", "on": "0644" },
});

const SCALARS = String.raw`${head("scalars")}immutable: no
numbers: [0644, 008, 00, 0o17, 0x1F, 0X1f, 0b11, -0b11, -0x1, 1_000, 0_7, 0_8, +1, -0, 09.5, 0.10]
floats: [1e3, 1E+3, .5, 5., .5_0, 1.0, 1234e56, 99999999999999999999999]
text: [_1, ._5, 1.5e, 12:30, 2001-12-14, 2001-12-14T21:59:43Z, 1e400, 0x, -, +, ., =, <<, yEs, nULL]
words: [y, Y, n, Off, ON, ~, Null, "no", 'null']
tags: [!!str 1, !!int "3", !!float 1, !!bool "yes", !!binary aGk=, !mine 12, !!null ""]
keys: {on: 1, 0644: 2, 1.10: 3, "no": 4, 1e3: 5, 2001-01-01: 6}
twice: {a: 1, a: 2}
`;

const MERGES = `${head("merges")}one: &one {p: 1, q: 2}
two: &two {p: 9, r: 3}
before: {<<: *one, p: 5}
after: {p: 5, <<: *one}
list: {<<: [*one, *two]}
quoted: {"<<": *one}
`;

const LOOSE = String.raw`${head("loose")}args: [
"-f", b
]
map: {a: b,
c: d}
dash: [apply, -f, -]#comment
lines: "one
two"
escape: "it\'s"#comment
folded: >-
  a
   b

  c
kept: |+
  a

colons: [a:b, "c":d, http://example.com/y]
`;

const LISTS = `kind: List\napiVersion: v1\nitems:\n- ${JSON.stringify(json("a"))}
---
kind: ConfigMapList\napiVersion: v1\nitems:\n- metadata: {name: b, namespace: a}
`;

Deno.test("a manifest means what it means to kubectl", async () => {
  await using box = await sandbox();
  const yaml = ["", SCALARS, MERGES, LOOSE, "# nothing\n", LISTS].join("---\n");
  const files = {
    "a.yaml": yaml,
    "b.yaml": yaml.replaceAll("\n", "\r\n"),
    "c.json": ["c", "d"].map((name) => JSON.stringify(json(name), null, "\t")).join("\n"),
  };
  await box.write(files);
  const flags = ["--dry-run=client", "--validate=false", "-o", "json"];
  const printed = await box.kubectl(["create", "-f", ".", ...flags]);
  const expected = printed.split(/^(?=\{)/m).map((text) => JSON.parse(text));

  assert.equal(expected.length, 12);
  assert.deepEqual(
    Object.entries(files).flatMap(([name, text]) => parseObjects(text, name)),
    expected,
  );
});

Deno.test("a 64-bit integer reaches the server with every digit, and settles", async () => {
  await using box = await sandbox();
  const group = `${unique("big")}.example.com`;
  await box.write({
    "big.yaml": `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: bots.${group}}
spec:
  group: ${group}
  scope: Namespaced
  names: {kind: Bot, plural: bots}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            channel: {type: integer, format: int64}
            count: {type: integer, maximum: 9223372036854775807}
---
{apiVersion: ${group}/v1, kind: Bot, metadata: {name: a}, channel: 1234567890123456789}
`,
  });
  await box.cluster("dev", { resources: [{ name: "big", source: "./big.yaml" }] });

  await box.ok(["reconcile"]);

  const path = `/apis/${group}/v1/namespaces/${box.namespace}/bots/a`;
  assert.match(await box.kubectl(["get", "--raw", path]), /"channel":1234567890123456789\b/);
  await box.ok(["diff", "--no-cache", "--detailed-exitcode"]);
});
