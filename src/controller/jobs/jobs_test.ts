import assert from "node:assert/strict";
import { Unreachable } from "../../kube/client/api_error.ts";
import type { KubeClient } from "../../kube/client/client.ts";
import type { Script } from "../../module/executor.ts";
import type { CustomObject } from "../objects/schemas.ts";
import { Jobs } from "./jobs.ts";

Deno.test("a Job counts as started even if the reply to its release is lost", async () => {
  const metadata = { name: "dev", namespace: "team", uid: "1" };
  const methods: string[] = [];
  const request = (method: string): Promise<object> =>
    methods.push(method) === 2
      ? Promise.reject(new Unreachable("Cannot reach the API server", "reset"))
      : Promise.resolve({ metadata });
  const { signal } = new AbortController();
  const client = { request } as unknown as KubeClient;
  const jobs = new Jobs(client, { metadata } as CustomObject, signal);
  const script = { step: "create", timeoutMs: 1000 } as Script;
  await jobs.start({ name: "dev-create", script, image: "tools", pullSecrets: [] }, []);
  assert.deepEqual(methods, ["POST", "PATCH", "PATCH"]);
});
