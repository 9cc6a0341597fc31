import assert from "node:assert/strict";
import { parseSelector } from "./selector.ts";

Deno.test("selectors mean what they mean to kubectl", () => {
  const labels = { env: "prod", "example.com/zone": "a" };
  const table = {
    "env=prod": true,
    "env == dev": false,
    "env!=dev": true,
    "tier!=db": true,
    "env=prod,tier=db": false,
    "example.com/zone in (a, b),env": true,
    "env notin (prod,dev)": false,
    "tier notin (db)": true,
    "!tier": true,
    "!env": false,
    "constructor": false,
  };
  for (const [selector, matches] of Object.entries(table)) {
    assert.equal(parseSelector(selector)(labels), matches, selector);
  }
});

Deno.test("a selector that cannot be read is refused, never taken for all clusters", () => {
  for (const selector of ["", "env=prod,", "=prod", "env in a", "a=b=c"]) {
    assert.throws(() => parseSelector(selector), /Cannot read the selector/, selector);
  }
});
