import assert from "node:assert/strict";
import { join } from "node:path";
import { inClusterTerms } from "./overrides.ts";

/** The code whose messages can reach a condition or an Event. */
const ENGINE = [
  "src/reconcile",
  "src/module",
  "src/workflow",
  "src/kube",
  "src/input/expand.ts",
  "src/plugin/registry.ts",
  "src/source/git.ts",
  "src/source/plugin_entry.ts",
  "src/system/process.ts",
  "plugins/kinds",
];
const LOCAL_TERMS =
  /hyve\.yaml|\s\.env\b|cluster-state\/|"hyve (reconcile|validate|cluster list)|--(accept|skip-hooks|recover)/;
const COMMENT = /^\s*(\/\/|\/?\*)/;

const REWORDED = [
  "Check it, then set the annotation hyve.io/accept-create=true.",
  "hook (the annotation hyve.io/skip-hooks=true)",
  "run again with the annotation hyve.io/recover-helm=true",
  "or strictResourceDelete in the HyveConfig.",
  `raise "timeouts.git" in the HyveConfig.`,
  "remove one of the plugins from the HyveConfig.",
  "Set NAME in the Secret hyve-cli-secrets.",
  "not set; add NAME to the Secret hyve-cli-secrets",
  "Mend NAME; its Ready condition says what is wrong.",
  `Check the name against "kubectl get clusterdefinitions".`,
  "remove its state (the object's status).",
];

function linesUnder(path: string): string[] {
  if (Deno.statSync(path).isDirectory) {
    return [...Deno.readDirSync(path)].flatMap(({ name }) => linesUnder(join(path, name)));
  }
  return path.endsWith("_test.ts") ? [] : Deno.readTextFileSync(path).split("\n");
}

// The hints are reworded by pattern, so they are read from the engine's source rather than copied.
Deno.test("every hint of the engine that names a flag or file is put in cluster mode's terms", () => {
  const hints = ENGINE.flatMap((path) => linesUnder(join(import.meta.dirname!, "../..", path)))
    .filter((line) => !COMMENT.test(line) && LOCAL_TERMS.test(line))
    .map((line) => inClusterTerms(line.replace(/\$\{[^}]*\}/g, "NAME")));
  assert.deepEqual(hints.filter((hint) => LOCAL_TERMS.test(hint)), []);
  assert.deepEqual(REWORDED.filter((text) => !hints.some((hint) => hint.includes(text))), []);
});
