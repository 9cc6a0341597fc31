import assert from "node:assert/strict";
import { offlineReader } from "./offline.ts";

Deno.test("with no cluster yet, everything is placed, masked and would be created", async () => {
  const concealed: string[] = [];
  const reader = offlineReader((value) => void concealed.push(value));
  const metadata = { name: "x" };
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata,
    spec: { group: "example.com", names: { kind: "Global" }, scope: "Cluster" },
  };
  const objects = [
    { apiVersion: "v1", kind: "Secret", metadata, stringData: { key: "hunter2" } },
    { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata },
    { apiVersion: "example.com/v1", kind: "Global", metadata },
  ];
  const options = { ignore: [], verifyCreates: true, expected: [], foreign: false, retry: {} };
  const changes = (await reader.compare(await reader.locate(objects, "shop", [crd]), options))
    .map(({ change }) => [change?.action, change?.namespace, change?.fields]);
  assert.deepEqual(changes, [
    ["create", "shop", [{ path: "data.key", after: "(hidden)" }]],
    ["create", undefined, []],
    ["create", undefined, []],
  ]);
  assert.deepEqual(concealed, ["hunter2"]);
});
