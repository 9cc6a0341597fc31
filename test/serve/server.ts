import assert from "node:assert/strict";
import {
  eventually,
  type Json,
  type Running,
  type RunOptions,
  type Sandbox,
} from "../support/mod.ts";

export interface Message {
  id?: string;
  event: string;
  data: Json;
}

/** A running `hyve serve`, as its clients see it. It ends with its sandbox. */
export class Server {
  constructor(readonly process: Running, readonly url: string, readonly token: string) {}

  get signInUrl(): string {
    return `${this.url}/#token=${this.token}`;
  }

  fetch(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = { Authorization: `Bearer ${this.token}`, ...init.headers };
    return fetch(this.url + path, { ...init, headers });
  }

  async text(path: string): Promise<string> {
    const response = await this.fetch(path);
    const text = await response.text();
    assert.equal(response.status, 200, `${path}: ${text}`);
    return text;
  }

  async get(path: string): Promise<Json> {
    return JSON.parse(await this.text(path));
  }

  /** Asks for a run, and gives its id. */
  async request(path = "/reconcile", body?: object): Promise<string> {
    const response = await this.fetch(path, { method: "POST", body: JSON.stringify(body) });
    const answer = await response.json();
    assert.equal(response.status, 202, answer.error);
    return answer.executionId;
  }

  /** Asks for a run, and gives the execution once it has finished. */
  async run(path?: string, body?: object): Promise<Json> {
    return await this.finished(await this.request(path, body));
  }

  async finished(id: string): Promise<Json> {
    return (await Array.fromAsync(this.stream(`/executions/${id}/stream`))).at(-1)!.data;
  }

  /** Waits for the server's `nth` run, counted from 1, to finish. */
  async nthRun(nth: number): Promise<Json> {
    const { id } = await eventually(async () => (await this.get("/executions")).at(-nth) ?? null);
    return await this.finished(id);
  }

  /** The states of a cluster's resources, by name. */
  async states(cluster: string): Promise<Record<string, string>> {
    const resources: Json[] = await this.get(`/clusters/${cluster}/resources`);
    return Object.fromEntries(resources.map(({ name, state }) => [name, state]));
  }

  /** Server-sent events. Leaving the loop drops the connection. */
  async *stream(path: string, lastId?: string): AsyncGenerator<Message> {
    const response = await this.fetch(path, { headers: lastId ? { "Last-Event-ID": lastId } : {} });
    assert.equal(response.headers.get("Content-Type"), "text/event-stream");
    let rest = "";
    for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
      const blocks = (rest + text).split("\n\n");
      rest = blocks.pop()!;
      for (const block of blocks) {
        const [, id, event, data] = block.match(/^(?:id: (.*)\n)?event: (.*)\ndata: ([^]*)/) ?? [];
        if (event) yield { id, event, data: JSON.parse(data!) };
      }
    }
  }
}

/** Serves the sandbox's repository on a free port, with no runs on the interval unless asked. */
export async function serve(
  box: Sandbox,
  args: string[] = [],
  options?: RunOptions,
): Promise<Server> {
  const process = box.spawn(["serve", "--port=0", "--interval=1h", ...args], options);
  const [, url, token] = await process.waitFor(/(http:\/\/[^/\s]+)(?:\/#token=(\S+))?\n/);
  return new Server(process, url!, token ?? options!.env!.HYVE_SERVE_TOKEN!);
}
