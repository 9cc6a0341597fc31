import assert from "node:assert/strict";
import * as fc from "fast-check";
import { oneLine, refusalsOf } from "../../test/input/problems.ts";
import { HyveError } from "../model/errors.ts";
import { parseDotenv } from "./dotenv.ts";

Deno.test("values arrive as written, with nothing expanded", () => {
  const cases: [line: string, value: string][] = [
    ["A=ab#cd", "ab#cd"],
    ["A=#abc", "#abc"],
    ["A=ab # why", "ab"],
    ["A='p$HOME\\n # x'", "p$HOME\\n # x"],
    ["A=${HOME}\\n", "${HOME}\\n"],
    ['A="${HOME}" # why', "${HOME}"],
    ['A="a\\nb \\"c\\" \\\\ \\d"', 'a\nb "c" \\ \\d'],
    ["  export A = two words ", "two words"],
    ["A: yaml style", "yaml style"],
    ["A=x=y==", "x=y=="],
    ["A=it's", "it's"],
    ["A=", ""],
    ["A= # nothing", ""],
    ["A=1\nA=2\nexport A", "2"],
    ['A="-----BEGIN-----\r\nB=c\r\n-----END-----\r\n"', "-----BEGIN-----\nB=c\n-----END-----\n"],
  ];
  for (const [line, A] of cases) {
    assert.deepEqual(parseDotenv(`# top\r\n\r\n${line}\r\nZ=1`, ".env"), { A, Z: "1" }, line);
  }
});

Deno.test("a bad line is placed and never quoted", () => {
  const cases = {
    "A=1\nhunter2\n": /^\.env:2:1: Expected NAME=value/,
    'A="hunter2\nB=1\n': /^\.env:1:3: The quote of A is not closed/,
    "A='x'hunter2\n": /^\.env:1:6: Text follows the closing quote of A/,
    "A=hunter2\0": /^\.env:1:10: .* NUL/,
  };
  for (const [text, expected] of Object.entries(cases)) {
    const [problem] = refusalsOf(() => parseDotenv(text, ".env"));
    assert.match(oneLine(problem!), expected);
    assert.doesNotMatch(JSON.stringify(problem), /hunter2/);
  }
});

const noise = fc.string({ unit: fc.constantFrom(..."Aa=#'\"\\$ \t\n\r:né\u2028") });

Deno.test("any value survives double quotes, and any without a quote survives single ones", async () => {
  await fc.assert(
    fc.property(noise, (A) => {
      const escaped = A.replace(/["\\]/g, "\\$&").replaceAll("\r", "\\r");
      const B = A.replace(/['\r]/g, "");
      assert.deepEqual(parseDotenv(`A="${escaped}"\nB='${B}'\n`, ".env"), { A, B });
    }),
    { seed: 4, numRuns: 2000 },
  );
});

Deno.test("any text is either read or refused with its place", async () => {
  await fc.assert(
    fc.property(noise, (text) => {
      try {
        return Object.keys(parseDotenv(text, ".env")).every((name) => text.includes(name));
      } catch (error) {
        return error instanceof HyveError && error.problem.location !== undefined;
      }
    }),
    { seed: 5, numRuns: 2000 },
  );
});
