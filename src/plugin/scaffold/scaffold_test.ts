import assert from "node:assert/strict";
import { withPlugin } from "./scaffold.ts";

Deno.test("a plugin joins hyve.yaml in the style that the file has", () => {
  const rows: [before: string, after: string | undefined][] = [
    ["", "plugins:\n  - ./n.ts\n"],
    ["env: {}\r\n# End", "env: {}\r\n# End\r\nplugins:\r\n  - ./n.ts\r\n"],
    ["plugins: # None yet.\nenv: {}\n", "plugins: # None yet.\n  - ./n.ts\nenv: {}\n"],
    ["plugins: []\n", "plugins: [./n.ts]\n"],
    [`plugins: ["./a.ts"] # Ours.\n`, `plugins: ["./a.ts", ./n.ts] # Ours.\n`],
    ["plugins:\n- './a.ts' # A.\nenv: {}\n", "plugins:\n- './a.ts' # A.\n- ./n.ts\nenv: {}\n"],
    ["plugins:\r\n    - ./a.ts\r\n", "plugins:\r\n    - ./a.ts\r\n    - ./n.ts\r\n"],
    ["plugins: [./n.ts]\n", "plugins: [./n.ts]\n"],
    [`{"env": {}}`, undefined],
    ["a: &list [./a.ts]\nplugins: *list\n", undefined],
  ];
  for (const [before, after] of rows) assert.equal(withPlugin(before, "./n.ts"), after);
});
