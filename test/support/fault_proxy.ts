import { Buffer } from "node:buffer";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Plane } from "./plane.ts";
import type { Sandbox } from "./sandbox.ts";

/** A request on its way to the API server. */
export interface ProxiedRequest {
  method: string;
  path: string;
  query: URLSearchParams;
  body: string;
  /** Helm sent it, and not hyve or kubectl. */
  helm: boolean;
  /** It changes something, and is no dry run. */
  write: boolean;
}

/** The API server never sees the request, except with "reset after", which loses the reply. */
export const FAILURES = [403, 500, "gateway 404", "reset before", "reset after"] as const;
export type Failure = typeof FAILURES[number] | Response;

/** Chooses how a request fails, or gives `undefined` to let it through. It may hold it up. */
export type Fault = (request: ProxiedRequest) => Failure | undefined | Promise<Failure | undefined>;

export interface FaultProxy extends AsyncDisposable {
  fault: Fault;
  /** Where requests go, and as whom. Setting it makes the same address lead to another cluster. */
  target: { plane: Plane; token: string };
  /** Fails the first request that matches, in place of `fault`. `hit` tells whether one did. */
  failOnce(matches: (request: ProxiedRequest) => boolean, failure: Failure): { hit: boolean };
}

/** A refusal as the API server words it. */
export function status(code: number, message: string, headers: HeadersInit = {}): Response {
  const reason = { 403: "Forbidden", 500: "InternalError" }[code];
  const body = { kind: "Status", apiVersion: "v1", status: "Failure", message, reason, code };
  return Response.json(body, { status: code, headers });
}

/**
 * Puts a loopback server between the sandbox's kubeconfig and the API server, under `prefix` as
 * Rancher does. `box.api`, `box.kubectl` and `box.helm` do not pass through it.
 *
 * ```ts
 * await using proxy = await faultProxy(box);
 * const fault = proxy.failOnce(({ helm, path }) => helm && path.endsWith("/secrets"), 500);
 * await box.fails(["reconcile"]);
 * assert.ok(fault.hit);
 * ```
 */
export async function faultProxy(box: Sandbox, prefix = ""): Promise<FaultProxy> {
  const { plane, token, kubeconfig } = await box.credentials();
  const clients = new Map<Plane, Deno.HttpClient>();

  async function relay(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const { pathname, search, searchParams: query } = new URL(incoming.url!, "http://proxy");
    if (!pathname.startsWith(prefix)) return await reply(outgoing, responseFor("gateway 404"));
    const [method, path] = [incoming.method!, pathname.slice(prefix.length)];
    const body = await buffer(incoming);
    const failure = await proxy.fault({
      method,
      path,
      query,
      body: body.toString(),
      helm: /^helm/i.test(incoming.headers["user-agent"] ?? ""),
      write: method !== "GET" && !query.has("dryRun"),
    });
    if (failure === "reset before") return void outgoing.destroy();
    if (failure && failure !== "reset after") return await reply(outgoing, responseFor(failure));

    const { plane, token } = proxy.target;
    const response = await fetch(plane.server + path + search, {
      client: clients.getOrInsertComputed(
        plane,
        () => Deno.createHttpClient({ caCerts: [plane.ca] }),
      ),
      method,
      headers: {
        accept: incoming.headers.accept ?? "*/*",
        "accept-encoding": "identity",
        "content-type": incoming.headers["content-type"] ?? "application/json",
        "user-agent": incoming.headers["user-agent"] ?? "",
        // kubectl and Helm send no credentials over plain HTTP.
        authorization: `Bearer ${token}`,
      },
      body: method === "GET" ? undefined : body,
    });
    if (!failure) return await reply(outgoing, response);
    await response.body?.cancel();
    outgoing.destroy();
  }

  const server = createServer({ noDelay: true }, (incoming, outgoing) => {
    relay(incoming, outgoing).catch(() => outgoing.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const proxy: FaultProxy = {
    fault: () => undefined,
    target: { plane, token },
    failOnce(matches, failure) {
      const outcome = { hit: false };
      proxy.fault = (request) => {
        if (outcome.hit || !matches(request)) return undefined;
        outcome.hit = true;
        return failure;
      };
      return outcome;
    },
    async [Symbol.asyncDispose](): Promise<void> {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
      for (const client of clients.values()) client.close();
    },
  };
  const config = await box.readYaml(kubeconfig);
  const { port } = server.address() as AddressInfo;
  config.clusters[0].cluster = { server: `http://127.0.0.1:${port}${prefix}` };
  await box.write({ [kubeconfig]: config });
  return proxy;
}

function responseFor(failure: 403 | 500 | "gateway 404" | Response): Response {
  if (failure === "gateway 404") return new Response("default backend", { status: 404 });
  return failure instanceof Response ? failure : status(failure, "injected fault");
}

/** Passes the body on as it arrives, since that of a watch has no end. */
async function reply(outgoing: ServerResponse, response: Response): Promise<void> {
  outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
  const reader = response.body?.getReader();
  const stop = (): void => void reader?.cancel().catch(() => {});
  if (outgoing.destroyed) return stop();
  outgoing.on("close", stop);
  for (let part; (part = await reader?.read()) && !part.done;) {
    outgoing.write(Buffer.from(part.value));
  }
  outgoing.end();
}
