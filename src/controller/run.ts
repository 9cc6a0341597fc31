import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { Gauge } from "prom-client";
import { HyveError } from "../model/errors.ts";
import { Metrics, METRICS_CONTENT_TYPE } from "../report/metrics.ts";
import { createClusterModeReporter } from "../report/reporter.ts";
import { systemReason } from "../system/files.ts";
import { Host, type HostOptions } from "./host.ts";
import { Leader } from "./election/leader.ts";
import { Election } from "./election/lease.ts";
import type { Runtime } from "./settings.ts";

export interface ControllerOptions extends Omit<HostOptions, "emit">, Omit<Runtime, "host"> {
  concurrency: number;
  intervalMs: number;
  leaseMs: number;
  /** Where probes and metrics are served, if anywhere. */
  listen?: { hostname: string; port: number };
  signal: AbortSignal;
}

/** Runs one replica until `signal` is aborted. Jobs that are under way go on without it. */
export async function runController(options: ControllerOptions): Promise<void> {
  const metrics = new Metrics();
  const listener: Runtime["listener"] = (event) => {
    metrics.record(event);
    options.listener(event);
  };
  const { emit } = createClusterModeReporter(listener);
  await using host = await Host.open({ ...options, emit });
  await host.requireInstalled();

  const election = new Election(host.client, {
    namespace: host.namespace,
    identity: `${hostname()}_${randomBytes(4).toString("hex")}`,
    durationMs: options.leaseMs,
    emit,
  });
  await using server = options.listen && serveProbes(options.listen, election, metrics);
  if (server) {
    const { hostname, port } = server.addr;
    emit({
      type: "notice",
      message: `Serving /healthz, /readyz and /metrics on ${hostname}:${port}`,
    });
  }

  const disconnected = new AbortController();
  host.client.ended.then(() => disconnected.abort());
  await election.run(AbortSignal.any([options.signal, disconnected.signal]), async (term) => {
    const leader = new Leader({ ...options, host, listener }, {
      ...options,
      emit,
      onGone: (cluster) => metrics.forget(cluster),
    });
    await leader.lead(term);
    metrics.retain([]);
  });
  if (!options.signal.aborted) throw new HyveError("The kubectl that reaches the host has ended");
}

function serveProbes(
  address: NonNullable<ControllerOptions["listen"]>,
  election: Election,
  metrics: Metrics,
): Deno.HttpServer<Deno.NetAddr> {
  const leader = new Gauge({
    name: "hyve_controller_leader",
    help: "1 if this replica holds the Lease.",
    registers: [metrics.registry],
  });
  const answer = async (request: Request): Promise<Response> => {
    switch (new URL(request.url).pathname) {
      case "/healthz":
        return new Response("ok\n");
      case "/readyz":
        if (election.isConnected) return new Response("ok\n");
        return new Response("the API server does not answer\n", { status: 503 });
      case "/metrics": {
        leader.set(Number(election.isLeader));
        const headers = { "content-type": METRICS_CONTENT_TYPE };
        return new Response(await metrics.text(), { headers });
      }
      default:
        return new Response("not found\n", { status: 404 });
    }
  };
  try {
    return Deno.serve({ ...address, onListen: () => {} }, answer);
  } catch (error) {
    const message = `Cannot listen on ${address.hostname}:${address.port}: ${systemReason(error)}`;
    throw new HyveError(message, { hint: "Choose another address with --listen." });
  }
}
