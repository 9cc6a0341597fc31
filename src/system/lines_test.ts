import assert from "node:assert/strict";
import { Lines, linesOf } from "./lines.ts";

Deno.test("of a line without end only the start is kept, and the next line is whole", () => {
  const lines = new Lines(10);
  const text = ["a\nbbbb", ...Array(1000).fill("cccc"), "\nd"]
    .map((chunk) => lines.push(new TextEncoder().encode(chunk))).join("");
  assert.deepEqual(linesOf(text + lines.rest()), ["a", "bbbbccccccc", "d"]);
});
