import assert from "node:assert/strict";
import type { Script } from "../../module/executor.ts";
import { payload } from "./payload.ts";

Deno.test("a hook's repository path is where it starts, not a directory of the controller", async () => {
  const env = { HYVE_REPOSITORY_PATH: "/home/hyve/team/root" };
  const script = { step: "notify", body: { text: "true" }, tools: [], env } as unknown as Script;
  const [files] = await payload("dev-notify", script, {});
  assert.match(atob(files!.start!), /^cd ('.+')$[^]*^export HYVE_REPOSITORY_PATH=\1$/m);
});
