import assert from "node:assert/strict";
import { isAtLeast } from "./tools.ts";

Deno.test("versions compare number by number", () => {
  const cases: [string, string, boolean][] = [
    ["1.10.0", "1.9", true],
    ["1.9.9", "1.10", false],
    ["1.28", "v1.28.0", true],
    ["1.28", "1.28.1", false],
    ["4.0.1", ">=3.19", true],
    ["2.0", "latest", true],
  ];
  for (const [found, minimum, expected] of cases) {
    assert.equal(isAtLeast(found, minimum), expected, `${found} against ${minimum}`);
  }
});
