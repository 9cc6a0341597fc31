import assert from "node:assert/strict";
import { interpolate, withEnv } from "./variables.ts";

Deno.test("references expand once, much as in a shell", () => {
  const variables = { A: "1", EMPTY: "", NESTED: "${A} $&" };
  const cases = {
    "${A}-$A": "1-1",
    "[${UNSET}]": "[]",
    "pa$word $5 $(id)": "pa$word $5 $(id)",
    "${EMPTY:-x} ${UNSET:-y z} ${A:-x}": "x y z 1",
    "$${A}": "${A}",
    "${NESTED}": "${A} $&",
    "${constructor}$toString": "$toString",
  };
  for (const [text, expected] of Object.entries(cases)) {
    assert.equal(interpolate(text, variables), expected);
  }
});

Deno.test("an env block builds on outer values and on its own earlier ones", () => {
  const block = { PATH: "$PATH:/opt", A: "${A}2", B: "${A}3" };
  assert.deepEqual(withEnv({ A: "1" }, block, { PATH: "/bin", A: "0" }), {
    PATH: "/bin:/opt",
    A: "12",
    B: "123",
  });
});
