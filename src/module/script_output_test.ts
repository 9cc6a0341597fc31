import assert from "node:assert/strict";
import * as fc from "fast-check";
import { renderHint } from "../model/hints.ts";
import { ScriptOutput } from "./script_output.ts";

const SEEDED = { seed: 7, numRuns: 300 };
const encode = (text: string): Uint8Array => new TextEncoder().encode(text);

function listen() {
  const seen = { logs: [] as string[], warnings: [] as string[], stored: [] as string[] };
  const output = new ScriptOutput({
    step: "create",
    reporter: {
      conceal: () => {},
      emit(event) {
        if (event.type === "log") seen.logs.push(event.line);
        if (event.type === "warning") seen.warnings.push(event.message);
      },
    },
    onOutput: (key, value) => Promise.resolve(void seen.stored.push(`${key}=${value}`)),
  });
  return { output, ...seen };
}

async function read(bytes: Uint8Array, chunkSize = bytes.length) {
  const listener = listen();
  for (let at = 0; at < bytes.length; at += chunkSize) {
    await listener.output.stdout(bytes.subarray(at, at + chunkSize));
  }
  await listener.output.end();
  return { ...listener, outputs: listener.output.outputs };
}

Deno.test("an output is a line that starts with HYVE_, split at its first equals sign", async () => {
  const cases: [string, Record<string, string>][] = [
    ["HYVE_URL=https://x/?a=b\n", { HYVE_URL: "https://x/?a=b" }],
    ["HYVE_A=1\nHYVE_A=2\n", { HYVE_A: "2" }],
    ["HYVE_A=\n", { HYVE_A: "" }],
    ["HYVE_A= 'x' \n", { HYVE_A: " 'x' " }],
    ["HYVE_A=1\r\nHYVE_B=2", { HYVE_A: "1", HYVE_B: "2" }],
    ["HYVE_A=x\u2028HYVE_B=y\n", { HYVE_A: "x\u2028HYVE_B=y" }],
    ["PATH=/x\nhyve_a=1\nset HYVE_A=1\nHYVE_A\nHYVE_A is not set, try A=1\n", {}],
  ];
  for (const [text, outputs] of cases) {
    assert.deepEqual((await read(encode(text))).outputs, outputs, text);
  }
});

Deno.test("outputs and log lines come through whole, however the stream is cut", async () => {
  const text = fc.string({ unit: "binary" }).map((text) => text.replace(/[\0\r\n]/g, ""));
  const line = fc.tuple(fc.constantFrom("HYVE_A=", "HYVE_B=", "HYVE_AB=", "log ", "A="), text);
  await fc.assert(
    fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 40 }), async (lines, size) => {
      const { outputs, logs } = await read(
        encode(lines.map((l) => `${l.join("")}\n`).join("")),
        size,
      );
      const { given = [], logged = [] } = Object.groupBy(
        lines,
        ([start]) => start.startsWith("HYVE_") ? "given" : "logged",
      );
      assert.deepEqual(outputs, Object.fromEntries(given.map(([key, v]) => [key.slice(0, -1), v])));
      assert.deepEqual(logs, logged.map((parts) => parts.join("")));
    }),
    SEEDED,
  );
});

Deno.test("any bytes give only outputs that can be variables", async () => {
  const piece = fc.oneof(
    fc.constantFrom("HYVE_", "\nHYVE_", "A", "=", "\n", "\r", "\0", " ").map(encode),
    fc.uint8Array({ maxLength: 4 }),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { minLength: 10, maxLength: 60 }), async (pieces) => {
      const { outputs } = await read(Uint8Array.from(pieces.flatMap((bytes) => [...bytes])), 3);
      for (const [key, value] of Object.entries(outputs)) {
        assert.match(key, /^HYVE_[^=\0\s]+$/);
        assert.doesNotMatch(value, /[\0\n]/);
      }
    }),
    SEEDED,
  );
});

Deno.test("an output is stored as it is printed, but not one that a kill cut short", async () => {
  const { output, stored } = listen();
  await output.stdout(encode("HYVE_VPC=v1\nHYVE_VPC=v1\nHYVE_ID=c-12"));
  assert.deepEqual(stored, ["HYVE_VPC=v1"]);
  await output.end({ cutShort: true });
  assert.deepEqual(output.outputs, { HYVE_VPC: "v1" });
});

Deno.test("an output too long for a variable is refused by name, not shortened", async () => {
  for (const value of ["x".repeat(200_000), "界".repeat(60_000)]) {
    const { outputs, output } = await read(encode(`HYVE_A=${value}\nHYVE_B=1`), 9999);
    assert.deepEqual(outputs, { HYVE_B: "1" });
    assert.throws(() => output.result(), /HYVE_A of create is longer than/);
  }
});

Deno.test("outputs without end stop the script", async () => {
  const lines = Array.from({ length: 2000 }, (_, at) => `HYVE_${at}=${"x".repeat(1000)}\n`);
  await assert.rejects(read(encode(lines.join(""))), /more than 1 MB of outputs/);
});

Deno.test("a failure keeps the last twenty lines of both streams, and no output", async () => {
  const { output } = listen();
  for (let at = 1; at <= 30; at++) output.stderr(encode(`line ${at}\n`));
  await output.stdout(encode("HYVE_PASSWORD=x\nlast"));
  await output.end();
  const { message, detail } = output.failure({ code: 3 }).problem;
  assert.equal(message, "create failed with exit status 3");
  assert.match(detail!, /^line 12\n[^]*line 30\nlast$/);
});

Deno.test("a failure that looks like a bash script's says which shell ran it", () => {
  const hintAfter = (line: string): string | undefined => {
    const { output } = listen();
    output.stderr(encode(`${line}\n`));
    const { hint } = output.failure({ code: 2 }).problem;
    return hint && renderHint(hint, "local");
  };
  assert.match(hintAfter("create.sh: 2: set: Illegal option -o pipefail")!, /\/bin\/sh/);
  assert.match(hintAfter("create.sh: 7: [[: not found")!, /\/bin\/sh/);
  assert.equal(hintAfter("create.sh: 7: acme: not found"), undefined);
});
