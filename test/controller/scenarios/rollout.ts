import assert from "node:assert/strict";
import { deployment, manifest } from "../../kube/support.ts";
import { BUSYBOX } from "../rig/node.ts";
import type { Rig } from "./mod.ts";

/** The command line against the rig's own cluster, which has a node. */
export async function rollout({ hub: { box } }: Rig): Promise<void> {
  const release = (script: string) =>
    box.write({
      "web.yaml": manifest(deployment("web-${NAME}", {
        image: BUSYBOX,
        command: ["sh", "-c", `trap exit TERM; ${script}; sleep 600 & wait`],
        readinessProbe: { exec: { command: ["test", "-e", "/dev/shm/ready"] }, periodSeconds: 1 },
      })),
    });
  const define = async (timeout: string) => {
    for (const tier of ["dev", "prod"]) {
      const resources = [{ name: "web", source: "./web.yaml", values: { NAME: tier }, timeout }];
      await box.cluster(tier, { resources }, { labels: { tier } });
    }
  };
  const generation = async (tier: string): Promise<number> =>
    (await box.get("deployment", `web-${tier}`)).metadata.generation;
  await box.write({ "hyve.yaml": { rollout: { stages: [{ selector: "tier=dev" }] } } });
  await release("touch /dev/shm/ready");
  await define("2m");
  await box.ok(["reconcile"]);
  assert.equal((await box.get("deployment", "web-prod")).status.readyReplicas, 1);

  await release("true");
  await define("4s");
  const held = /\[prod\] Waiting: .*"dev" in stage 1 .* resource "web"/;
  assert.match((await box.fails(["reconcile"])).stdout, held);
  assert.match((await box.ok(["reconcile"])).stdout, held);
  assert.deepEqual([await generation("dev"), await generation("prod")], [2, 1]);

  await release("touch /dev/shm/ready");
  await define("2m");
  assert.doesNotMatch((await box.ok(["reconcile"])).stdout, /Waiting:/);
  assert.deepEqual([await generation("dev"), await generation("prod")], [3, 1]);
  await box.kubectl(["delete", "deployments", "--all"]);
}
