import assert from "node:assert/strict";
import * as fc from "fast-check";
import { confined, protect, restore } from "./insertions.ts";

const made = (...parts: string[]) => new Map([[parts.join(""), parts]]);

Deno.test("inserted text is one plain word until it is restored", () => {
  fc.assert(fc.property(fc.string({ unit: "grapheme" }), (text) => {
    const word = protect(text, made("", text, ""));
    assert.match(word, /^[\w.+/=@:-]+$/);
    assert.deepEqual(restore({ [word]: [word, 1n, null] }), { [text]: [text, 1n, null] });
  }));
  assert.equal(protect("${A} 3", made("${A} ", "3", "")), "${A} 3");
});

Deno.test("a reference cannot lead a path out of the repository", () => {
  const cases: [string[], boolean][] = [
    [["./values/", "prod", ".yaml"], true],
    [["./values/", "../other", ".yaml"], true],
    [["../common/", "prod", ".yaml"], true],
    [["./values/", "../../key", ".yaml"], false],
    [["./values/a-", "/../../../key", ""], false],
    [["../common/", "../key", ""], false],
    [["", "/srv/key", ""], false],
    [[".", ".", "/key"], false],
  ];
  for (const [parts, allowed] of cases) {
    const check = () => confined(parts.join(""), made(...parts));
    if (allowed) assert.equal(check(), parts.join(""));
    else assert.throws(check, /leave the repository/, parts.join("|"));
  }
  assert.throws(() => confined("../charts/", made("", "../charts/a.tgz", "")));
});
