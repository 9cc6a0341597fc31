import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { OVERRIDES } from "./overrides.ts";

const PROJECT = join(import.meta.dirname!, "../..");
/** The code whose messages can reach a condition or an Event in cluster mode. */
const SHARED = [
  "src/{reconcile,module,workflow,kube,source,input,system}/**/*.ts",
  "src/plugin/*.ts",
  "plugins/kinds/**/*.ts",
];
const FLAGS = Object.values(OVERRIDES).map(({ name }) => `--${name}`).join("|");
const LOCAL_TERMS = new RegExp(
  `${FLAGS}|hyve\\.yaml|\\s\\.env\\b|cluster-state/|"hyve (reconcile|validate|cluster list)`,
);
const COMMENT = /^\s*(\/\/|\/?\*)/;

Deno.test("code that both modes run names flags and files only through terms", () => {
  const files = globSync(SHARED, { cwd: PROJECT }).filter((file) => !file.endsWith("_test.ts"));
  assert.ok(files.length > 0);
  const faults = files.flatMap((file) =>
    readFileSync(join(PROJECT, file), "utf8").split("\n")
      .filter((line) => !COMMENT.test(line) && LOCAL_TERMS.test(line))
      .map((line) => `${file}: ${line.trim()}`)
  );
  assert.deepEqual(faults, []);
});

Deno.test("an override's key is its flag in camel case", () => {
  for (const [key, { name }] of Object.entries(OVERRIDES)) {
    assert.equal(key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`), name);
  }
});
