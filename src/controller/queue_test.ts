import assert from "node:assert/strict";
import { setImmediate as settle } from "node:timers/promises";
import { WorkQueue } from "./queue.ts";

function gatedQueue(concurrency: number) {
  const started: string[] = [];
  const gates = new Map<string, () => void>();
  const queue = new WorkQueue(concurrency, (key) => {
    started.push(key);
    return new Promise((resolve) => gates.set(key, resolve));
  });
  const finish = async (...keys: string[]): Promise<void> => {
    for (const key of keys) {
      await settle();
      gates.get(key)!();
    }
    await settle();
  };
  return { queue, started, finish };
}

Deno.test("an urgent key overtakes routine ones, and is not demoted", async () => {
  const { queue, started, finish } = gatedQueue(1);
  for (const key of ["a", "b", "c"]) queue.add(key, "routine");
  queue.add("c", "urgent");
  queue.add("c", "routine");
  await finish("a", "c", "b");
  assert.deepEqual(started, ["a", "c", "b"]);
});

Deno.test("a key that changes while it runs gets one more turn, afterwards", async () => {
  const { queue, started, finish } = gatedQueue(2);
  for (const key of ["a", "a", "a", "b"]) queue.add(key, "urgent");
  queue.addLater("a", "routine", 60_000);
  await finish("b");
  assert.deepEqual(started, ["a", "b"]);
  await finish("a", "a");
  assert.deepEqual(started, ["a", "b", "a"]);
});

Deno.test("a closed queue starts nothing more", async () => {
  const { queue, started, finish } = gatedQueue(1);
  for (const key of ["a", "b"]) queue.add(key, "urgent");
  await Promise.all([queue.close(), finish("a")]);
  assert.deepEqual(started, ["a"]);
});
