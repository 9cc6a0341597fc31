import assert from "node:assert/strict";
import { backoffWithin, poll, retry } from "./retry.ts";

const { signal } = new AbortController();
const failUntil = (last: number) => (attempt: number): Promise<number> =>
  attempt < last ? Promise.reject(new Error(`failure ${attempt}`)) : Promise.resolve(attempt);

Deno.test("retry gives the first success, the last error, or the signal's reason", async () => {
  assert.equal(await retry(signal, failUntil(3), () => 0), 3);
  const twice = retry(signal, failUntil(3), (_, { number }) => number < 2 ? 0 : undefined);
  await assert.rejects(twice, /failure 2/);
  const stop = new AbortController();
  const stopped = retry(stop.signal, failUntil(3), () => (stop.abort(new Error("stop")), 60_000));
  await assert.rejects(stopped, /^Error: stop$/);
});

Deno.test("a poll with no time still looks once", async () => {
  assert.deepEqual(await Array.fromAsync(poll(signal, 0)), [{ number: 1, elapsedMs: 0 }]);
});

Deno.test("a delay grows to its limit, and never passes the timeout", () => {
  const cases: [number: number, elapsedMs: number, minMs: number, delayMs: number | undefined][] = [
    [1, 0, 0, 25],
    [2, 25, 0, 40],
    [5000, 0, 0, 1000],
    [9, 9990, 0, 10],
    [9, 10_000, 0, undefined],
    [1, 0, 3000, 3000],
    [1, 8000, 3000, undefined],
  ];
  for (const [number, elapsedMs, minMs, delayMs] of cases) {
    assert.equal(backoffWithin(10_000, { number, elapsedMs }, { minMs }), delayMs);
  }
});
