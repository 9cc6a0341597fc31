import assert from "node:assert/strict";
import { paramsHash, sameHash, sha256 } from "./hash.ts";

Deno.test("the params hash follows the Go program's rules", () => {
  const cases: [Record<string, string>, string][] = [
    [{}, ""],
    [{ agent_count: "1" }, "0239595d44c09deb73e830e0a4802fca81eccc5a69dc620fb3a8b1c170c88831"],
    [
      { B: "é", 9: "a<b&c", 10: "x" },
      "ea6630d3d992fbc53ddd345db18ce111c32cc7eaae6b582b178efc8ab7d490d8",
    ],
    [{ a: ">\u2028\u2029" }, sha256('{"a":"\\u003e\\u2028\\u2029"}')],
    // UTF-16 would sort these the other way round.
    [{ "\u{1f600}": "", "\uff5e": "" }, sha256('{"\uff5e":"","\u{1f600}":""}')],
  ];
  for (const [params, hash] of cases) assert.equal(paramsHash(params), hash);
});

Deno.test("a stored hash may have a prefix", () => {
  assert.deepEqual(["ab", "sha256:ab", "sha256:cd"].map((it) => sameHash(it, "ab")), [
    true,
    true,
    false,
  ]);
});
