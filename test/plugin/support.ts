import { join } from "node:path";
import { PROJECT, type Sandbox } from "../support/mod.ts";

export function fixture(name: string): Promise<string> {
  return Deno.readTextFile(join(PROJECT, "fixtures/plugins", name));
}

/** Copies a fixture into the repository, away from all that it could import, and lists it. */
export async function usePlugin(box: Sandbox, name: string, config: object = {}): Promise<void> {
  await box.write({
    [`plugins/${name}`]: await fixture(name),
    "hyve.yaml": { plugins: [`./plugins/${name}`], ...config },
  });
}

export function serve(
  handler: (request: Request) => Response | Promise<Response>,
): { url: string } & AsyncDisposable {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  const url = `http://127.0.0.1:${server.addr.port}`;
  return { url, [Symbol.asyncDispose]: () => server.shutdown() };
}

export async function configMapData(box: Sandbox, name: string): Promise<Record<string, string>> {
  return (await box.api("GET", `/api/v1/namespaces/${box.namespace}/configmaps/${name}`))?.data;
}
