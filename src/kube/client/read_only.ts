import type { KubeClient } from "./client.ts";

/** The requests that the verbs of a connection make. */
export type Requests = Pick<KubeClient, "signal" | "request" | "get" | "page" | "list" | "watch">;

/** A view of the client that sends nothing but reads and dry runs. */
export function readOnly(client: Requests): Requests {
  return {
    signal: client.signal,
    request(method, path, options) {
      // The server disregards the query of a DELETE that has a body.
      const isDryRun = method !== "DELETE" && options?.query?.dryRun === "All";
      if (method === "GET" || isDryRun) return client.request(method, path, options);
      return Promise.reject(new Error(`${method} ${path} was sent through a read-only connection`));
    },
    get: (path, options) => client.get(path, options),
    page: (path, options) => client.page(path, options),
    list: (path, options) => client.list(path, options),
    watch: (path, version, options) => client.watch(path, version, options),
  };
}
