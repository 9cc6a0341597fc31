import assert from "node:assert/strict";
import type { IgnoreRule, KubeObject } from "../../plugin/mod.ts";
import type { FieldTree } from "./field_sets.ts";
import { intentOf, withLiveValues } from "./intent.ts";

function thing(spec: unknown, owners: Record<string, FieldTree> = {}): KubeObject {
  const managedFields = Object.entries(owners)
    .map(([manager, fields]) => ({ manager, fieldsV1: { "f:spec": fields } }));
  return { apiVersion: "v1", kind: "Thing", metadata: { name: "t", managedFields }, spec };
}

const x = { path: "/spec/x" };

const cases: Record<string, [IgnoreRule, declared: unknown, live: KubeObject, sent: unknown]> = {
  "takes the live value": [x, { x: 1, y: 1 }, thing({ x: 2, y: 2 }), { x: 2, y: 1 }],
  "stays absent": [x, { x: 1 }, thing({}), {}],
  "is declared in another kind": [{ ...x, kind: "Other" }, { x: 1 }, thing({ x: 2 }), { x: 1 }],
  "is declared under another name": [{ ...x, name: "u" }, { x: 1 }, thing({ x: 2 }), { x: 1 }],
  "is kept when Hyve alone has it": [x, {}, thing({ x: 2 }, { hyve: { "f:x": {} } }), { x: 2 }],
  "is not claimed from another": [x, {}, thing({ x: 2 }, { other: { "f:x": {} } }), {}],
  "is kept in a map that is written whole": [
    { path: "/spec/m/x" },
    { m: { y: 1 } },
    thing({ m: { x: 2 } }, { other: { "f:m": {} } }),
    { m: { x: 2, y: 1 } },
  ],
  "may have / and ~ in its key": [
    { path: "/spec/a~1b~01" },
    { "a/b~1": 1 },
    thing({ "a/b~1": 2 }),
    { "a/b~1": 2 },
  ],
  "follows its item past an injected one": [
    { path: "/spec/0/x" },
    [{ name: "app", x: 1 }],
    thing([{ name: "sidecar", x: 9 }, { name: "app", x: 2 }]),
    [{ name: "app", x: 2 }],
  ],
  "is declared in a new item": [{ path: "/spec/0/x" }, [{ x: 1 }], thing([]), [{ x: 1 }]],
};

for (const [name, [rule, declared, live, sent]] of Object.entries(cases)) {
  Deno.test(`an ignored field ${name}`, () => {
    const intent = intentOf(thing(declared), { ignore: [rule] });
    assert.deepEqual(withLiveValues(intent, live).spec, sent);
    assert.deepEqual(withLiveValues(intent, undefined).spec, declared);
  });
}

Deno.test("a rule for a Secret's stringData holds the key in its data", () => {
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" } };
  const ignore = [{ path: "/stringData/a" }];
  const intent = intentOf({ ...secret, stringData: { a: "new", b: "é" } }, { ignore });
  const sent = withLiveValues(intent, { ...secret, data: { a: btoa("old") } });
  assert.deepEqual(sent, { ...secret, data: { a: btoa("old"), b: "w6k=" } });
});
