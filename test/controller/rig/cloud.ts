// A cloud that Jobs reach over the pod network, and the shell module that talks to it.
import type { Plane } from "../../support/mod.ts";
import { kubeconfigFor } from "../hub.ts";
import { POD_GATEWAY } from "./node.ts";

/** Every cluster that it hands out is the control plane `guest`. */
export class Cloud implements AsyncDisposable {
  /** Such as `create dev`. */
  readonly calls: string[] = [];
  /** What each call was sent. */
  readonly bodies = new Map<string, string>();
  readonly #clusters = new Set<string>();
  readonly #held = new Map<string, PromiseWithResolvers<void>>();
  readonly #server = Deno.serve(
    { hostname: POD_GATEWAY, port: 0, onListen: () => {} },
    (request) => this.#answer(request),
  );

  constructor(private readonly guest: Plane) {}

  get address(): string {
    return `${POD_GATEWAY}:${this.#server.addr.port}`;
  }

  /** The shell command for a call, which prints the reply. */
  command(operation: string, body = ""): string {
    return `wget -qO- --post-data "${body}" "http://${this.address}/${operation}/$HYVE_CLUSTER_NAME"`;
  }

  /** The files of a module, with `changes` laid over them. */
  module(
    changes: Record<string, string | object> = {},
    spec = {},
  ): Record<string, string | object> {
    return {
      "module.yaml": { apiVersion: "v1", kind: "Module", metadata: { name: "cloud" }, spec },
      "status.sh": `echo "HYVE_CLUSTER_STATUS=$(${this.command("status")})"`,
      "create.sh": `set -e\necho HYVE_VPC_ID=vpc-1\n${
        this.command("create")
      }\necho HYVE_CLUSTER_ID=c-1`,
      "delete.sh": this.command("delete", "$HYVE_VPC_ID $HYVE_CLUSTER_ID"),
      ...changes,
    };
  }

  /** Keeps a call from being answered, until the result is called. */
  hold(call: string): () => void {
    const gate = Promise.withResolvers<void>();
    this.#held.set(call, gate);
    return gate.resolve;
  }

  count(call: string): number {
    return this.calls.filter((made) => made === call).length;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const gate of this.#held.values()) gate.resolve();
    await this.#server.shutdown();
  }

  async #answer(request: Request): Promise<Response> {
    const [, operation, name = ""] = new URL(request.url).pathname.split("/");
    const call = `${operation} ${name}`;
    this.bodies.set(call, await request.text());
    this.calls.push(call);
    await this.#held.get(call)?.promise;
    if (operation === "create") this.#clusters.add(name);
    if (operation === "delete") this.#clusters.delete(name);
    if (operation === "auth") {
      return Response.json(kubeconfigFor(this.guest, { token: this.guest.token }));
    }
    if (operation !== "status") return new Response("");
    return new Response(this.#clusters.has(name) ? "ACTIVE" : "NOT_FOUND");
  }
}
