import assert from "node:assert/strict";
import { clusterName } from "./starter.ts";

Deno.test("a context's name becomes a name that a cluster and a file can have", () => {
  const names = {
    "kind-kind": "kind-kind",
    "arn:aws:eks:eu-west-1:123456789012:cluster/Prod": "prod",
    "gke_shop_europe-west1_main": "gke-shop-europe-west1-main",
    "admin@talos": "talos",
    "../-x y/": "x-y",
    "日本": "default",
    [`${"a".repeat(62)}_b`]: "a".repeat(62),
  };
  for (const [context, name] of Object.entries(names)) assert.equal(clusterName(context), name);
});
