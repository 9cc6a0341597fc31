import assert from "node:assert/strict";
import { explain, type Problem, problemsOf } from "../model/errors.ts";
import { hint, override, setting } from "../model/hints.ts";
import { createClusterModeReporter, createReporter } from "./reporter.ts";

/** The problem as `--json` prints it, in local mode and in cluster mode. */
function reported(problem: Problem): Problem<string>[] {
  const printed: Problem<string>[] = [];
  for (const create of [createReporter, createClusterModeReporter]) {
    const reporter = create((event) => printed.push(JSON.parse(JSON.stringify(event))));
    reporter.conceal("hunter2");
    reporter.emit({ type: "error", ...problem });
  }
  return printed;
}

Deno.test("a hint is worded for the mode, and redacted", () => {
  const strict = setting("reconcile.strictDelete");
  const advice = hint`Check hunter2 and ${strict}, then ${override("acceptCreate", "dev")}.`;
  assert.deepEqual(reported({ message: "No", hint: advice }).map((it) => it.hint), [
    `Check *** and "reconcile.strictDelete" in hyve.yaml, then run "hyve reconcile dev --accept-create".`,
    `Check *** and "strictDelete" in the HyveConfig, then set the annotation hyve.io/accept-create=true.`,
  ]);
});

Deno.test("a user's text that looks like a flag or file of Hyve's is never reworded", () => {
  const text = "Pass --skip-hooks, or look in .env";
  const [, inCluster] = reported({ message: text, hint: hint`${text}` });
  assert.deepEqual([inCluster!.message, inCluster!.hint], [text, text]);
});

Deno.test("a plugin's error keeps a known code, and gets the host's hint before its own", () => {
  const thrown = (details: object): Problem =>
    problemsOf(explain("Cannot render", Object.assign(new Error("no token"), details)))[0];
  const printed = reported(thrown({ code: "variable-not-set", hint: "Ask ops for it." }));
  assert.deepEqual(printed.map(({ code, hint }) => [code, hint]), [
    ["variable-not-set", "Set variables in the environment or in .env. Ask ops for it."],
    ["variable-not-set", "Set variables in the Secret hyve-cli-secrets. Ask ops for it."],
  ]);
  for (const code of ["ENOENT", "constructor", 404]) {
    assert.deepEqual(thrown({ code, hint: 1 }), { message: "Cannot render: no token" });
  }
});
