import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";

/** The root of this checkout. */
export const PROJECT = resolve(import.meta.dirname!, "../..");

/** A variable that `deno task test` sets. */
export function fromRunner(name: string): string {
  const value = Deno.env.get(name);
  if (!value) throw new Error(`${name} is not set; run tests with: deno task test [PATH...]`);
  return value;
}

/** A valid Kubernetes name that no other test uses. */
export function unique(prefix = "t"): string {
  return `${prefix}-${randomBytes(4).toString("hex")}`;
}

/** A loopback port that was free a moment ago. */
export function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** The text of a ConfigMap manifest. */
export function configMap(name: string, data: Record<string, string> = {}): string {
  const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data };
  return stringify(object, { version: "1.1" });
}

/**
 * Repeats `check` until it neither throws nor returns `false` or `null`, and gives its result. So
 * both `() => assert.equal(…)` and `() => box.get(…)` are checks.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 120_000 }: { timeoutMs?: number } = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 20;; pause = Math.min(pause * 1.5, 500)) {
    try {
      const result = await check();
      if (result !== false && result !== null) return result!;
      throw new Error(`Still ${result} after ${timeoutMs} ms: ${check}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pause);
  }
}
