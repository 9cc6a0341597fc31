import assert from "node:assert/strict";
import { Discovery } from "./discovery.ts";
import type { Requests } from "./read_only.ts";

Deno.test("of two resources that serve one kind, the one that stores objects is used", async () => {
  const resources = [
    { name: "processedtemplates", kind: "Template", namespaced: true, verbs: ["create"] },
    { name: "templates", kind: "Template", namespaced: true, verbs: ["create", "get", "patch"] },
  ];
  const request = (): Promise<object> => Promise.resolve({ kind: "APIResourceList", resources });
  const discovery = new Discovery({ request } as unknown as Requests);
  const type = { apiVersion: "template.openshift.io/v1", kind: "Template" };
  assert.equal((await discovery.resource(type))?.plural, "templates");
});
