// SOAK_KILLS sets how often the program is killed, and SOAK_SEED at which moments.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { loggingHooks } from "../lifecycle/hooks.ts";
import { configMap, fakeCloud, type Sandbox, sandbox, startPlane } from "../support/mod.ts";

const KILLS = Number(Deno.env.get("SOAK_KILLS") ?? 5);
const SEED = Number(Deno.env.get("SOAK_SEED") ?? 7);

/** Version `round` of a cluster's resources: objects change, move, arrive and leave. */
async function writeRound(box: Sandbox, cluster: string, round: number) {
  const names = (from: number) => [0, 1, 2, 3].map((at) => `${cluster}-${2 * round + from + at}`);
  const text = (names: string[]) =>
    names.map((name) => configMap(name, { cluster, round: `${round}` })).join("---\n");
  const release = `${cluster}-chart`;
  await box.write({
    "a.yaml": text(names(0)),
    "b.yaml": text(names(4)),
    "chart/Chart.yaml": { apiVersion: "v2", name: "chart", version: "1.0.0" },
    "chart/templates/map.yaml": text([release]),
  });
  return [...names(0), ...names(4), release].sort();
}

async function assertConverged(box: Sandbox, cluster: string, round: number, declared: string[]) {
  const { items } = await box.api("GET", `/api/v1/namespaces/${box.namespace}/configmaps`);
  const live = items.filter(({ data }) => data.cluster === cluster);
  assert.deepEqual(
    live.map(({ metadata, data }) => [metadata.name, data.round]),
    declared.map((name) => [name, `${round}`]),
  );
  const { appliedResources, owedHooks } = await box.state(cluster);
  const tracked = Object.values(appliedResources).flatMap(({ objects }) =>
    objects.map(({ uid }) => uid)
  );
  assert.deepEqual([tracked.sort(), owedHooks], [
    live.map(({ metadata }) => metadata.uid).sort(),
    undefined,
  ]);
  assert.deepEqual(await box.writesDuring(() => box.ok(["reconcile", "--detailed-exitcode"])), []);
}

const resources = (cluster: string) => [
  { name: "a", source: "./a.yaml" },
  { name: cluster, helm: { chart: "./chart" } },
  { name: "b", source: "./b.yaml" },
];

Deno.test(`killed at ${KILLS} seeded moments, the next run always finishes the job`, async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const workflows = await loggingHooks(box, cloud);
  await cloud.inject("create", `test ! -e "$status" || echo "second-create" >>${cloud.log}`);
  await box.write({ "hyve.yaml": { reconcile: { strictResourceDelete: true } } });

  // A moment is a line of --json, and then a few milliseconds, so it does not depend on the machine.
  const moment = fc.record({
    share: fc.noBias(fc.integer({ min: 0, max: 99 })),
    delayMs: fc.noBias(fc.nat(60)),
  });
  const moments = await fc.sample(moment, { seed: SEED, numRuns: KILLS });
  for (const [kill, { share, delayMs }] of moments.entries()) {
    // Each cluster is created, edited and deleted, in three rounds.
    const [cluster, round] = [`c${Math.floor(kill / 3)}`, kill % 3];
    const declared = await writeRound(box, cluster, round);
    const spec = { workflows, resources: resources(cluster), params: { size: `${round}` } };
    await cloud.cluster(cluster, { ...spec, delete: round === 2 });

    const running = box.spawn(["reconcile", "--json"]);
    const lines = 2 + Math.floor(share / 100 * [26, 18, 16][round]);
    await Promise.race([
      running.waitFor(new RegExp(`(.*\\n){${lines}}`)).catch(() => {}),
      running.result,
    ]);
    await sleep(delayMs);
    await running.kill("SIGKILL");
    await box.ok(["reconcile", "--accept-create"]);

    const calls = (await cloud.calls()).map((call) => call.split(" ")[0]);
    const due = [["beforeCreate", "create", "onCreate", "afterCreate"], ["preReconcile", "scale"], [
      "onDelete",
      "delete",
      "afterDelete",
    ]];
    assert.deepEqual(
      [...new Set(calls)].filter((call) => call !== "status" && call !== "auth"),
      due[round],
    );
    if (round < 2) await assertConverged(box, cluster, round, declared);
    else {assert.ok(
        !box.exists(`clusters/${cluster}.yaml`) &&
          !box.exists(`cluster-state/${cluster}.state.yaml`),
      );}
  }
});

Deno.test("an API server that dies under a run loses nothing, and is never taken for an empty one", async () => {
  await using plane = await startPlane();
  await using box = await sandbox({ plane });
  await box.write({ "hyve.yaml": { reconcile: { strictResourceDelete: true } } });
  await box.cluster("dev", { resources: resources("dev") });
  await writeRound(box, "dev", 0);
  await box.ok(["reconcile"]);

  const declared = await writeRound(box, "dev", 1);
  // Helm runs between the two manifests, which is where the server goes away.
  const helm = `${box.env.HYVE_TOOLS}/bin/helm`;
  const pid = await box.read(`${plane.directory}/kube-apiserver.pid`);
  await box.program(
    "helm",
    `case " $* " in *" --dry-run"*) ;; *" upgrade "*) kill -9 ${pid.trim()} ;; esac\nexec ${helm} "$@"`,
  );
  await box.fails(["reconcile"]);
  await box.remove(`${box.bin}/helm`);
  const files = await box.snapshot("cluster-state");
  await box.fails(["reconcile"]);
  assert.deepEqual(await box.snapshot("cluster-state"), files);

  await plane.start();
  await box.ok(["reconcile"]);
  await assertConverged(box, "dev", 1, declared);
});
