// Hyve's own runs, each with the proof that it did what it is timed for.
import assert from "node:assert/strict";
import { join } from "node:path";
import { at } from "../../src/kube/json.ts";
import { fromRunner } from "../../test/support/helpers.ts";
import type { Result, Sandbox } from "../../test/support/mod.ts";
import { type Contender, expectStatus } from "./race.ts";
import { declare, untilQuiet, type Workload, writeWorkload } from "./workload.ts";

/** A workload that Hyve has applied. */
export interface Applied {
  box: Sandbox;
  workload: Workload;
}

export function hyve(...args: string[]): string[] {
  return [fromRunner("HYVE_BIN"), ...args];
}

export async function applyWorkload(box: Sandbox, scale = 1): Promise<Applied> {
  const workload = await writeWorkload(box, scale);
  await declare(box, workload);
  await box.ok(["reconcile"]);
  await untilQuiet(box);
  await box.ok(["reconcile"]); // What was just made is remembered from its first check on.
  return { box, workload };
}

export function warm({ box, workload }: Applied, name = "hyve, warm"): Contender {
  const command = hyve("reconcile", "--detailed-exitcode");
  return { name, box, command, check: (result) => expectDrift(result, workload, 0) };
}

/** As on a new CI runner: nothing in `HYVE_HOME`, and no compiled code in Deno's cache. */
export function cold(applied: Applied, name = "hyve, cold"): Contender {
  const { box } = applied;
  const home = join(box.root, "cold");
  const { command, ...rest } = warm(applied, name);
  return {
    ...rest,
    command: ["env", `HYVE_HOME=${home}/hyve`, `DENO_DIR=${home}/deno`, ...command],
    prepare: async () => box.exists(home) && await box.remove(home),
  };
}

export function repair(applied: Applied): Contender {
  const object = `configmaps/${applied.workload.apps[20]}`;
  return repairing(applied, "hyve, one repair", object, ["data", "LOG_LEVEL"], "info");
}

/** The same for an object of a release, which Helm itself has to put right. */
export function repairRelease(applied: Applied): Contender {
  const object = `services/${applied.workload.releases[2]}-chart`;
  const label = ["metadata", "labels", "app.kubernetes.io/name"];
  return repairing(applied, "hyve, one repair of a release", object, label, "chart");
}

function repairing(
  applied: Applied,
  name: string,
  object: string,
  field: string[],
  declared: string,
): Contender {
  const { box, workload } = applied;
  const path = `/api/v1/namespaces/${box.namespace}/${object}`;
  const edit = field.reduceRight<unknown>((value, key) => ({ [key]: value }), "edited");
  return {
    ...warm(applied, name),
    prepare: () => box.api("PATCH", path, edit),
    async check(result): Promise<void> {
      expectDrift(result, workload, 1);
      assert.equal(at(await box.api("GET", path), ...field), declared);
    },
  };
}

/** The run must have looked at every entry, and applied just `drifted` of them. */
function expectDrift(result: Result, workload: Workload, drifted: number): void {
  expectStatus(result, drifted > 0 ? 2 : 0);
  const unchanged = Object.values(workload).flat().length - drifted;
  assert.match(
    result.stdout,
    new RegExp(`\\b${drifted} resource\\(s\\) applied, ${unchanged} unchanged`),
  );
}
