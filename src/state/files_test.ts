import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { type ClusterState, emptyState } from "../model/state.ts";
import { stateFiles } from "./files.ts";
import { formatState, parseState } from "./format.ts";

async function scratchStore() {
  const root = await Deno.makeTempDir();
  const store = stateFiles({ root, privateDirectory: join(root, "home") });
  const path = join(root, "cluster-state/dev.state.yaml");
  await store.save("dev", emptyState());
  return { store, path, root, [Symbol.asyncDispose]: () => Deno.remove(root, { recursive: true }) };
}

Deno.test("keys that this release does not know survive a save", async () => {
  await using scratch = await scratchStore();
  const { store, path } = scratch;
  await Deno.writeTextFile(
    path,
    "later: {a: [1, null]}\nappliedResources:\n  web:\n    later: true\n    objects:\n" +
      "    - {apiVersion: v1, kind: A, name: 007, later: x}\n",
  );
  const state = (await store.load("dev"))!;
  await store.save("dev", state);
  const object = { apiVersion: "v1", kind: "A", name: "007", later: "x" };
  assert.deepEqual(await store.load("dev"), {
    version: 1,
    later: { a: [1, null] },
    driverOutputs: {},
    appliedResources: { web: { later: true, sourceSHA256: "", objects: [object] } },
  });
});

Deno.test("an equal state is not written again, whatever its keys' order", async () => {
  await using scratch = await scratchStore();
  const { store, path } = scratch;
  const web = {
    objects: [{ name: "a", kind: "A", apiVersion: "v1" }],
    sourceSHA256: "1",
    kind: "source",
  };
  await store.save("dev", { appliedResources: { web }, driverOutputs: {}, lastStatus: "ACTIVE" });
  const { ino } = await Deno.stat(path);
  await store.save("dev", (await store.load("dev"))!);
  assert.equal((await Deno.stat(path)).ino, ino);
});

Deno.test("a damaged or later state is refused, never taken as empty", async () => {
  await using scratch = await scratchStore();
  const cases = {
    "": /is empty/,
    "# Written by Hyve\n": /is empty/,
    "driverOutputs: {}\n<<<<<<< HEAD\n": /conflict markers/,
    "appliedResources: {web: {objects: [{kind: A": /is open/,
    "appliedResources: [web]": /expected a map/,
    "version: 3\nappliedResources: [web]": /format version 3/,
  };
  for (const [text, expected] of Object.entries(cases)) {
    await Deno.writeTextFile(scratch.path, text);
    await assert.rejects(scratch.store.load("dev"), expected);
  }
  await Deno.symlink("missing", join(scratch.root, "cluster-state/linked.state.yaml"));
  await assert.rejects(scratch.store.load("linked"), /link to a file that is missing/);
});

Deno.test("a state is listed, archived and removed", async () => {
  await using scratch = await scratchStore();
  const { store, path, root } = scratch;
  assert.deepEqual(await store.names(), ["dev"]);
  const copy = (await store.archive("dev"))!;
  assert.ok(copy.startsWith(join(root, "home")));
  assert.equal(await Deno.readTextFile(copy), await Deno.readTextFile(path));
  assert.notEqual(await store.archive("dev"), copy);

  await store.remove("dev");
  await store.remove("dev");
  assert.deepEqual([await store.names(), await store.load("dev"), await store.archive("dev")], [
    [],
    undefined,
    undefined,
  ]);
  await assert.rejects(store.load("../dev"), /not a valid cluster name/);
});

Deno.test("the lock is free again once it is released", async () => {
  await using scratch = await scratchStore();
  const lock = await scratch.store.lock("dev");
  await assert.rejects(scratch.store.lock("dev"), /holds the lock on cluster "dev": process \d+/);
  await using _other = await scratch.store.lock("other");
  await lock[Symbol.asyncDispose]();
  await using _again = await scratch.store.lock("dev");
});

Deno.test("any output, name and receipt is read back as it was saved", async () => {
  const text = fc.string({
    unit: fc.constantFrom(..."01.e-:#,]'\" \t\r\nny~é\u2028\0"),
    maxLength: 6,
  });
  const map = fc.dictionary(text, text, { noNullPrototype: true });
  await fc.assert(
    fc.property(map, text, fc.oneof(text, map, fc.array(map)), (driverOutputs, name, receipt) => {
      const objects = [{ apiVersion: "v1", kind: "A", name }];
      const resource = { sourceSHA256: name, receipt, objects };
      const state: ClusterState = {
        version: 1,
        driverOutputs,
        appliedResources: { a: resource, [name]: resource },
      };
      assert.deepEqual(parseState(formatState(state), "s"), state);
    }),
    { seed: 8, numRuns: 500 },
  );
});
