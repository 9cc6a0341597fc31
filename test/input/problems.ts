import assert from "node:assert/strict";
import { formatLocation, HyveError, type Problem, problemsOf } from "../../src/model/errors.ts";

/** What `work` refuses with. It must be a refusal, not a crash. */
export function refusalsOf(work: () => unknown): readonly Problem[] {
  try {
    work();
  } catch (error) {
    if (!(error instanceof HyveError)) throw error;
    return problemsOf(error);
  }
  assert.fail("It was accepted");
}

/** `file:line:column: message | hint`. */
export function oneLine({ location, message, hint }: Problem): string {
  return `${location ? `${formatLocation(location)}: ` : ""}${message}${hint ? ` | ${hint}` : ""}`;
}
