import assert from "node:assert/strict";
import { benchServe, formatEndurance } from "../../tools/bench/serve.ts";
import { sandbox } from "../support/mod.ts";

Deno.test("runs among clients that stall and drop leave no descriptor or process behind", async () => {
  await using box = await sandbox();
  const endurance = await benchServe(box, 10);
  // Memory takes the benchmark's hundreds of runs to level off.
  const growth = endurance.growth.filter((name) => name !== "memory");
  assert.deepEqual(growth, [], formatEndurance(endurance));
});
