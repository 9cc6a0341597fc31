import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import { backend } from "../source/git_server.ts";
import type { Team } from "./team.ts";

export const LOGIN = "ci:s3cret/token";

export interface HttpRemote extends AsyncDisposable {
  /** Without the login, which every request needs. */
  url: string;
  /** `fetch` or `push`, for each time that git has connected. */
  sessions: string[];
  /** While set, every connection is dropped. */
  down: boolean;
  dropped: number;
  /** Called when a push has been carried out. If it gives true, the reply is never sent. */
  afterPush?(): boolean | Promise<boolean>;
}

/** Serves the team's remote over loopback HTTP, with `git http-backend`. */
export async function httpRemote(team: Team): Promise<HttpRemote> {
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (remote.down) remote.dropped++;
    if (remote.down || !body) return void request.socket.destroy();
    if (request.headers.authorization !== `Basic ${btoa(LOGIN)}`) {
      return void response.writeHead(401, { "www-authenticate": `Basic realm="git"` }).end();
    }
    const { method, url = "" } = request;
    if (method === "GET") remote.sessions.push(url.endsWith("receive-pack") ? "push" : "fetch");
    const reply = await backend(
      dirname(team.remote),
      new Request(`http://127.0.0.1${url}`, {
        method,
        headers: request.headers as Record<string, string>,
        body: method === "GET" ? null : new Uint8Array(body),
      }),
    );
    const isPush = url.endsWith("/git-receive-pack");
    if (isPush && await remote.afterPush?.()) return void request.socket.destroy();
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.bytes());
  });
  await new Promise<void>((ready) => server.listen(0, "127.0.0.1", ready));
  const remote: HttpRemote = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/infra.git`,
    sessions: [],
    down: false,
    dropped: 0,
    [Symbol.asyncDispose]: () => new Promise((closed) => server.close(() => closed())),
  };
  return remote;
}

/** The URL with the login in it, as GitLab's CI sets it. */
export function withLogin(url: string): string {
  return url.replace("//", `//${LOGIN.replace("/", "%2F")}@`);
}
