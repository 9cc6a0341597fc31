import assert from "node:assert/strict";
import type { Change } from "../plugin/mod.ts";
import { ignoreRules, overwriteNotice } from "./ignore_rules.ts";

const TYPE = { apiVersion: "example.com/v1", kind: "Widget" };
const DECLARED = [{
  ...TYPE,
  metadata: { name: "system:one" },
  spec: { parts: [{ name: "a" }, { name: "b.c" }], ports: [{ port: 1 }] },
}];

function change(path: string, manager?: string): Change {
  return { action: "update", ...TYPE, name: "system:one", fields: [{ path, manager }] };
}

Deno.test("a changed field's path becomes the pointer of an ignore rule", () => {
  const pointers = {
    "spec.replicas": "/spec/replicas",
    "spec.parts[name=b.c].size": "/spec/parts/1/size",
    "spec.parts[name=added].size": "/spec/parts",
    "spec.parts[*].name": "/spec/parts",
    "spec.ports[0].port": "/spec/ports/0/port",
    'metadata.labels["example.com/a~b"]': "/metadata/labels/example.com~1a~0b",
    'spec["a, b"]': '"/spec/a, b"',
  };
  for (const [path, pointer] of Object.entries(pointers)) {
    const rule = `ignore: [{ kind: Widget, name: "system:one", path: ${pointer} }]`;
    assert.equal(ignoreRules([change(path)], DECLARED), rule);
  }
});

Deno.test("a rule is offered for a controller's change, and not for a hand edit", () => {
  const notice = (manager?: string) => overwriteNotice([change("spec.size", manager)], DECLARED);
  assert.match(notice("operator")!, /^operator changed Widget system:one.*path: \/spec\/size/);
  assert.deepEqual([notice("kubectl-edit"), notice()], [undefined, undefined]);
});
