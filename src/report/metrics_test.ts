import assert from "node:assert/strict";
import type { EventBody, Outcome, Scope } from "./events.ts";
import { Metrics } from "./metrics.ts";

const time = "2026-01-01T00:00:00Z";
const drifted = { type: "resource.drifted", dryRun: true, reason: "live drift" } as const;
const webDrifted = { ...drifted, resource: "web", changes: [] };

function cycle(
  metrics: Metrics,
  cluster: string,
  outcome: Outcome,
  ...events: (Scope & EventBody<string>)[]
) {
  const stamp = { v: 1, time, cluster } as const;
  metrics.record({ ...stamp, type: "cluster.started", resources: [] });
  for (const event of events) metrics.record({ ...stamp, ...event });
  metrics.record({ ...stamp, type: "cluster.finished", outcome, durationMs: 1500 });
}

async function value(metrics: Metrics, series: string) {
  const line = (await metrics.text()).split("\n").find((line) =>
    line.startsWith(`hyve_${series} `)
  );
  return line && Number(line.split(" ").at(-1));
}

Deno.test("drift stays counted through a failed cycle, and goes when it is repaired or undeclared", async () => {
  const metrics = new Metrics();
  const gauge = () => value(metrics, 'cluster_drifted_resources{cluster="dev"}');
  cycle(metrics, "dev", "changed", webDrifted, { ...webDrifted, resource: "db" });
  assert.equal(await gauge(), 2);
  cycle(metrics, "dev", "failed");
  assert.equal(await gauge(), 2);
  cycle(metrics, "dev", "changed", webDrifted, { type: "resource.applied", resource: "web" });
  assert.equal(await gauge(), 0);
  assert.equal(await value(metrics, 'cluster_drift_total{cluster="dev"}'), 3);
  assert.equal(await value(metrics, 'cluster_runs_total{cluster="dev",outcome="changed"}'), 2);
});

Deno.test("only a cycle that ran to its end is a success", async () => {
  const metrics = new Metrics();
  const succeeded = () => value(metrics, 'cluster_last_success_timestamp_seconds{cluster="dev"}');
  for (const outcome of ["waiting", "skipped", "failed"] as const) cycle(metrics, "dev", outcome);
  assert.equal(await succeeded(), undefined);
  assert.equal(await value(metrics, 'cluster_failing{cluster="dev"}'), 1);
  cycle(metrics, "dev", "in-sync");
  assert.equal(await succeeded(), Date.parse(time) / 1000);
  assert.equal(await value(metrics, 'cluster_failing{cluster="dev"}'), 0);
  assert.equal(await value(metrics, 'cluster_failures_total{cluster="dev"}'), 1);
});

Deno.test("run durations fill cumulative buckets", async () => {
  const metrics = new Metrics();
  for (const durationMs of [1000, 4000, 7_200_000]) {
    metrics.record({ v: 1, time, type: "run.finished", dryRun: false, durationMs });
  }
  const bucket = (le: string) => value(metrics, `run_duration_seconds_bucket{le="${le}"}`);
  assert.deepEqual(await Promise.all(["0.5", "1", "5", "1800", "+Inf"].map(bucket)), [
    0,
    1,
    2,
    2,
    3,
  ]);
  assert.equal(await value(metrics, "run_duration_seconds_sum"), 7205);
});

Deno.test("labels are escaped, and a cluster's series can be dropped", async () => {
  const metrics = new Metrics();
  for (const name of ['a"\\\nb', "dev", "prod"]) cycle(metrics, name, "in-sync");
  assert.equal(await value(metrics, String.raw`cluster_failing{cluster="a\"\\\nb"}`), 0);
  metrics.retain(["dev", "prod"]);
  metrics.forget("dev");
  assert.deepEqual([...new Set((await metrics.text()).match(/(?<=cluster=")\w+/g))], ["prod"]);
});

Deno.test("a resource has a health for as long as cycles can check it", async () => {
  const metrics = new Metrics();
  const series = (health: string) =>
    value(metrics, `resource_health{cluster="dev",resource="web",health="${health}"}`);
  cycle(metrics, "dev", "in-sync", { type: "resource.health", resource: "web", health: "failing" });
  assert.deepEqual([await series("failing"), await series("ready")], [1, 0]);
  cycle(metrics, "dev", "failed");
  assert.equal(await series("failing"), undefined);
});
