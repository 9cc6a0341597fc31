import assert from "node:assert/strict";
import { join } from "node:path";
import { temporaryDirectory } from "../../system/files.ts";
import { intentOf } from "../apply/intent.ts";
import { VerificationCache } from "./verification_cache.ts";

Deno.test("nothing in the cache's file depends on a Secret's value", async () => {
  await using directory = await temporaryDirectory();
  const remembered = async (value: string): Promise<string[]> => {
    const file = join(directory.path, value);
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" } };
    const live = { ...secret, metadata: { name: "s", uid: "u", resourceVersion: "1" } };
    {
      await using cache = await VerificationCache.load({ file, trusted: true });
      const intent = intentOf({ ...secret, stringData: { key: value } }, { ignore: [] });
      cache.add({ intent, admission: "rules" }, { ...live, data: { key: btoa(value) } });
    }
    return Object.keys(JSON.parse(await Deno.readTextFile(file)).verified);
  };
  const first = await remembered("one");
  assert.equal(first.length, 1);
  assert.deepEqual(await remembered("two"), first);
});
