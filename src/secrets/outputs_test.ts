import assert from "node:assert/strict";
import * as fc from "fast-check";
import { emptyState, versionNeeded } from "../model/state.ts";
import { resolveOutputs, withPrintedOutput } from "./outputs.ts";

Deno.test("an output is stored without its secrets, and comes back whole", async () => {
  const text = (minLength: number) => fc.string({ unit: fc.constantFrom(..."${}Aab&"), minLength });
  const property = fc.property(text(8), text(8), text(0), (A, B, around) => {
    const [secrets, printed] = [{ A, B }, [around, A, around, B].join("")];
    const state = withPrintedOutput(emptyState(), "HYVE_URL", printed, secrets);
    assert.deepEqual(resolveOutputs(state, secrets), { HYVE_URL: printed });
    assert.match(state.driverOutputs.HYVE_URL!, /\$\{[AB]\}/);
    assert.equal(versionNeeded(state), 2);

    const plain = withPrintedOutput(state, "HYVE_URL", "$$${A}", secrets);
    assert.deepEqual(resolveOutputs(plain, secrets), { HYVE_URL: "$$${A}" });
    assert.equal(versionNeeded(plain), 1);
  });
  await fc.assert(property, { seed: 8, numRuns: 500 });
});
