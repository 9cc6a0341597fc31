import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import type { Json } from "./process.ts";

/** The root of this checkout. */
export const PROJECT = resolve(import.meta.dirname!, "../..");

/** A variable that `deno task test` sets. */
export function fromRunner(name: string): string {
  const value = Deno.env.get(name);
  if (!value) throw new Error(`${name} is not set; run tests with: deno task test [PATH...]`);
  return value;
}

/** The programs that the test task fetched, then the machine's. */
export function testPath(): string {
  const tools = fromRunner("HYVE_TOOLS");
  return `${tools}/bin:${tools}/dev/bin:${Deno.env.get("PATH")}`;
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

/** The CRD of kind Widget, whose spec has these fields, all strings. */
export function widgetCrd(group: string, fields = ["size"], versions = ["v1"]): Json {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: "string" }]));
  const status = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const schema = { type: "object", properties: { spec: { type: "object", properties }, status } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema: { openAPIV3Schema: schema },
      })),
    },
  };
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
