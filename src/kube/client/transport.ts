import { Buffer } from "node:buffer";
import { Agent, type IncomingMessage, request } from "node:http";
import { formatDuration } from "../../model/duration.ts";
import { Unreachable } from "./api_error.ts";
import type { Proxy } from "./proxy.ts";

export interface Message {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
}

export interface Reply {
  code: number;
  headers: IncomingMessage["headers"];
  /** Empty for a stream that has begun well. */
  text: string;
  stream: IncomingMessage;
}

/**
 * Single HTTP exchanges with the proxy. Not `fetch`: with NO_PROXY set, that leaves the socket and
 * sends the request over plain TCP.
 */
export class Transport implements Disposable {
  // An agent of our own is also deaf to the proxy variables that the global one may follow.
  readonly #agent = new Agent({ keepAlive: true });
  readonly #underWay = new Set<(reason: unknown) => void>();
  readonly #cancelAll = (): void => this.#underWay.forEach((cancel) => cancel(this.signal.reason));

  constructor(
    private readonly proxy: Proxy,
    private readonly timeoutMs: number,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener("abort", this.#cancelAll);
  }

  /** With `streaming`, the deadline covers only the head of a good reply. */
  send({ method, path, headers, body }: Message, streaming: boolean): Promise<Reply> {
    this.signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Reply>();
    const outgoing = request({
      agent: this.#agent,
      socketPath: this.proxy.socketPath,
      method,
      path,
      headers: { ...headers, ...(body && { "content-length": Buffer.byteLength(body) }) },
    });
    const cancel = (reason: unknown): void => {
      reject(reason);
      outgoing.destroy();
    };
    const lost = (error: Error): void =>
      cancel(this.#unreachable("The connection to the API server broke", error.message));
    const timer = setTimeout(() => {
      const limit = formatDuration(this.timeoutMs);
      cancel(this.#unreachable(`No answer from the API server or its credentials in ${limit}`));
    }, this.timeoutMs);
    this.#underWay.add(cancel);
    outgoing.on("close", () => this.#underWay.delete(cancel)).on("error", lost);
    outgoing.on("response", (stream) => {
      const reply = { code: stream.statusCode ?? 0, headers: stream.headers, text: "", stream };
      stream.on("error", lost);
      if (streaming && reply.code === 200) return resolve(reply);
      const chunks: Buffer[] = [];
      stream.on("data", (chunk: Buffer) => chunks.push(chunk)).on("end", () => {
        const text = Buffer.concat(chunks).toString();
        if (!isProxyFailure(reply)) return resolve({ ...reply, text });
        // A credential plugin's own words arrive on another pipe, perhaps a moment later.
        setTimeout(() => reject(this.#unreachable("Cannot reach the API server", text)), 50);
      });
    });
    outgoing.end(body);
    return promise.finally(() => clearTimeout(timer));
  }

  [Symbol.dispose](): void {
    this.signal.removeEventListener("abort", this.#cancelAll);
    this.#agent.destroy();
  }

  #unreachable(message: string, cause = ""): Unreachable {
    const lines = `${this.proxy.stderr()}\n${cause.trim()}`.split("\n").filter(Boolean);
    return new Unreachable(message, [...new Set(lines)].join("\n"));
  }
}

/** kubectl answers in plain text when it cannot pass a request on. */
function isProxyFailure({ code, headers }: Reply): boolean {
  return code === 500 && /^text\/plain/.test(headers["content-type"] ?? "") && !headers["audit-id"];
}
