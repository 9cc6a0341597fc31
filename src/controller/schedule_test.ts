import assert from "node:assert/strict";
import type { Outcome } from "../report/events.ts";
import { nextDelay } from "./schedule.ts";

function seconds(outcome: Outcome, expiresInMs = NaN, random = 0): number[] {
  return [1, 2, 3, 5, 7, 5000].map((streak) =>
    nextDelay({ outcome, streak, intervalMs: 300_000, expiresInMs }, random) / 1000
  );
}

Deno.test("failures back off up to the interval, and waits up to a minute", () => {
  assert.deepEqual(seconds("failed"), [5, 10, 20, 80, 300, 300]);
  assert.deepEqual(seconds("waiting"), [5, 10, 20, 60, 60, 60]);
});

Deno.test("a settled cluster is checked within the interval, or when it expires", () => {
  assert.deepEqual(new Set(seconds("in-sync", NaN, 1)), new Set([270]));
  assert.deepEqual(new Set(seconds("in-sync", 7000)), new Set([7]));
  assert.deepEqual(new Set(seconds("skipped", -7000)), new Set([300]));
});
