import { execFileSync } from "node:child_process";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import type { Sandbox } from "../support/mod.ts";

export interface GitServer extends AsyncDisposable {
  port: number;
  /** The `user:password` of each request, or an empty string. */
  seen: string[];
}

/** Serves the sandbox's repositories of `host` with `git http-backend`, to one login only. */
export async function privateGitServer(
  box: Sandbox,
  host: string,
  login: string,
  { tls = false } = {},
): Promise<GitServer> {
  const seen: string[] = [];
  const options = { hostname: "127.0.0.1", port: 0, onListen() {} };
  const server = Deno.serve(
    { ...options, ...(tls && await certificate(box, host)) },
    async (request) => {
      const given = atob(request.headers.get("authorization")?.replace("Basic ", "") ?? "");
      seen.push(given);
      if (given === login) return await backend(join(box.root, "hosts", host), request);
      return new Response(null, {
        status: 401,
        headers: { "www-authenticate": `Basic realm="git"` },
      });
    },
  );
  return { port: server.addr.port, seen, [Symbol.asyncDispose]: () => server.shutdown() };
}

/** An HTTP proxy that joins every tunnel to one loopback port, whatever host is asked for. */
export async function tunnelTo(port: number): Promise<{ url: string } & AsyncDisposable> {
  const proxy = createServer().on("connect", (_request, client) => {
    const server = connect(port, "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(server).pipe(client);
    });
    server.on("error", () => {}).on("close", () => client.destroy());
    client.on("error", () => {}).on("close", () => server.destroy());
  });
  await new Promise<void>((ready) => proxy.listen(0, "127.0.0.1", ready));
  return {
    url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    [Symbol.asyncDispose]: () => new Promise((closed) => proxy.close(() => closed())),
  };
}

/** Self-signed. It is also left in `<host>.crt` under the sandbox's root, for git to trust. */
async function certificate(box: Sandbox, host: string): Promise<{ cert: string; key: string }> {
  const [cert, key] = [join(box.root, `${host}.crt`), join(box.root, `${host}.key`)];
  const flags = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1".split(" ");
  const names = ["-subj", `/CN=${host}`, "-addext", `subjectAltName=DNS:${host}`];
  await box.run("openssl", [...flags, ...names, "-out", cert, "-keyout", key]);
  return { cert: await box.read(cert), key: await box.read(key) };
}

/** Answers one request with `git http-backend`, for the repositories in `directory`. */
export async function backend(directory: string, request: Request): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const output = execFileSync("git", ["http-backend"], {
    input: await request.bytes(),
    env: {
      PATH: Deno.env.get("PATH"),
      GIT_PROJECT_ROOT: directory,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
    },
  });
  const end = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, end).toString().split("\r\n");
  const headers = new Headers(lines.map((line) => line.split(": ") as [string, string]));
  const status = parseInt(headers.get("status") ?? "200");
  return new Response(new Uint8Array(output.subarray(end + 4)), { status, headers });
}
