import assert from "node:assert/strict";
import { revertedFile } from "./reverts.ts";

const patch = (file: string, ...lines: string[]): string =>
  `diff --git a/${file} b/${file}\nindex 1..2\n--- a/${file}\n+++ b/${file}\n@@ -1 +1 @@\n` +
  `${lines.join("\n")}\n`;
const binary = (ids: string): string => `diff --git a/c.tgz b/c.tgz\nindex ${ids}\nBinary\n`;
const UPGRADE = patch("my app.yaml", "-v: 1", "+v: 2");

const CASES: Record<string, [earlier: string, later: string, file?: string]> = {
  "a revert": [UPGRADE, patch("my app.yaml", "-v: 2", "+v: 1"), "my app.yaml"],
  "a revert with comments and another edit": [
    UPGRADE,
    patch("my app.yaml", "-v: 2", "+# Pinned", "+v: 1 # 2 is broken", "+n: 3"),
    "my app.yaml",
  ],
  "a revert in two commits": [
    UPGRADE,
    patch("my app.yaml", "-v: 3", "+v: 1") + patch("my app.yaml", "-v: 2", "+v: 3"),
    "my app.yaml",
  ],
  "a further upgrade": [UPGRADE, patch("my app.yaml", "-v: 2", "+v: 3")],
  "the opposite edit in another file": [UPGRADE, patch("b.yaml", "-v: 2", "+v: 1")],
  "a comment that is removed again": [patch("a", "+# note"), patch("a", "-# note")],
  "a binary file's revert": [binary("1..2"), binary("2..1"), "c.tgz"],
  "a binary file's next version": [binary("1..2"), binary("2..3")],
};

for (const [name, [earlier, later, file]] of Object.entries(CASES)) {
  Deno.test(`${name} ${file ? "takes" : "does not take"} a change back`, () => {
    assert.equal(revertedFile(earlier, later), file);
  });
}
