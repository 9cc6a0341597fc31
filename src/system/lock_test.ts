import assert from "node:assert/strict";
import { join } from "node:path";
import { temporaryDirectory } from "./files.ts";
import { lock, tryLock } from "./lock.ts";

Deno.test("a file or a directory has one holder at a time", async () => {
  await using directory = await temporaryDirectory();
  const file = join(directory.path, "lock");
  for (const path of [directory.path, file]) {
    {
      using held = await tryLock(path);
      assert.ok(held);
      assert.equal(await tryLock(path), undefined);
    }
    using again = await tryLock(path);
    assert.ok(again);
  }
  assert.equal((await Deno.stat(file)).mode! & 0o777, 0o600);
});

Deno.test("a wait ends when the lock is freed, or with the signal's reason", async () => {
  await using directory = await temporaryDirectory();
  const first = await lock(directory.path, { onWait: () => assert.fail("it was free") });
  using _second = await lock(directory.path, { onWait: () => first[Symbol.dispose]() });

  const stop = new AbortController();
  const onWait = (): void => stop.abort(new Error("stopped"));
  await assert.rejects(lock(directory.path, { signal: stop.signal, onWait }), /stopped/);
});
