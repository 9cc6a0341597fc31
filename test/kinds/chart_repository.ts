import { join } from "node:path";
import type { Sandbox } from "../support/mod.ts";
import { writeChart } from "./charts.ts";

interface ChartRepository extends AsyncDisposable {
  url: string;
  /** The paths asked for so far. */
  requests: string[];
  publish(version: string, metadata?: object): Promise<void>;
}

/** Packages the chart `web`, and gives the archive's path. */
export async function pack(box: Sandbox, version: string, metadata?: object): Promise<string> {
  await writeChart(box, "../web", undefined, { version, ...metadata });
  await box.run("helm", ["package", "../web", "--destination", "../site"]);
  return join(box.root, "site", `web-${version}.tgz`);
}

export function httpRepository(box: Sandbox, credentials?: string): ChartRepository {
  const requests: string[] = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    requests.push(pathname);
    if (credentials && request.headers.get("authorization") !== `Basic ${btoa(credentials)}`) {
      return new Response(null, { status: 401 });
    }
    const file = join(box.root, "site", pathname);
    const found = box.exists(file);
    return new Response(found ? await Deno.readFile(file) : null, { status: found ? 200 : 404 });
  });
  return {
    url: `http://127.0.0.1:${server.addr.port}`,
    requests,
    async publish(version, metadata): Promise<void> {
      await pack(box, version, metadata);
      await box.run("helm", ["repo", "index", "../site"]);
    },
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}
