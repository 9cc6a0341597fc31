// Random histories of edits and faults, checked against a model of the rules. MODEL_STEPS sets how
// many steps are taken, and MODEL_SEED the first seed. MODEL_SEEDS=3,17 lives just those histories.
import assert from "node:assert/strict";
import { startPlane } from "../support/mod.ts";
import { live, type Tally } from "./history.ts";

const STEPS_PER_HISTORY = 10;
/** A history mostly waits, above all for the deletion of a Namespace. */
const AT_ONCE = 8;

const STEPS = Number(Deno.env.get("MODEL_STEPS") ?? 80);
const FIRST_SEED = Number(Deno.env.get("MODEL_SEED") ?? 1);
const SEEDS = Deno.env.get("MODEL_SEEDS")?.split(",").map(Number);

/** A history that fails is cut short, so up to twice as many may be needed. */
function* seedsUntil(failed: readonly number[]): Generator<number> {
  const count = Math.ceil(STEPS / STEPS_PER_HISTORY);
  for (let at = 0; at < count + Math.min(count, failed.length); at++) yield FIRST_SEED + at;
}

Deno.test("in random histories, Hyve deletes only its own, forgets nothing and reports the truth", async () => {
  // CRDs come and go all the time, which would disturb the tests on the shared plane.
  await using plane = await startPlane();
  const tally: Tally = new Map();
  const failed: number[] = [];
  const seeds = SEEDS?.values() ?? seedsUntil(failed);
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const seed of seeds) {
      await live(seed, STEPS_PER_HISTORY, plane, tally).catch((error: Error) => {
        failed.push(seed);
        console.log(`${error.message}\n`);
      });
      if (seed % 20 === 0) console.log(`${tally.get("steps")} steps so far`);
    }
  }));

  const counts = [...tally].filter(([what]) => what !== "steps").sort();
  console.log(`${tally.get("steps") ?? 0} model steps`);
  for (const [what, count] of counts) console.log(`${String(count).padStart(6)} ${what}`);
  assert.deepEqual(failed, [], `Repeat with MODEL_SEEDS=${failed}`);
  for (const what of ["objects deleted", "runs with a fault", "runs that converged"]) {
    assert.ok(SEEDS || tally.get(what), `There were no ${what}`);
  }
});
