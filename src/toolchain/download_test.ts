import assert from "node:assert/strict";
import { findChecksum } from "./download.ts";

const [A, B] = ["a".repeat(64), "b".repeat(64)];

Deno.test("a checksum is read from each form in which makers publish it", () => {
  const forms: [string, string | undefined][] = [
    [A, A],
    [`${A.toUpperCase()}\r\n`, A],
    [`${A}  tool.tar.gz\n`, A],
    [`${B}  other-tool.tar.gz\n${A} *./tool.tar.gz\n`, A],
    [`${B}  tool.tar.gz.sig\n`, undefined],
    [`${A}0  tool.tar.gz\n`, undefined],
    ["<html>Sign in</html>", undefined],
    ["", undefined],
  ];
  for (const [text, expected] of forms) {
    assert.equal(findChecksum(text, "tool.tar.gz"), expected, text);
  }
});
