// Cluster mode under a real kubelet. One rig serves every scenario, since it is slow to start.
// HYVE_TEST_SCENARIO picks those whose names hold that text.
import assert from "node:assert/strict";
import { join } from "node:path";
import { PROJECT } from "../support/mod.ts";
import { skipIfNeeded } from "../support/needs.ts";
import { obstacle, runIsolated } from "./rig/isolation.ts";
import { SCENARIOS } from "./scenarios/mod.ts";

const withRig = skipIfNeeded(await obstacle());

withRig.test("with real pods", async (t) => {
  const wanted = Deno.env.get("HYVE_TEST_SCENARIO") ?? "";
  const names = Object.keys(SCENARIOS).filter((name) => name.includes(wanted));
  assert.notEqual(names.length, 0);
  const directory = await Deno.makeTempDir();
  const report = join(directory, "report.json");
  const { success, output } = await runIsolated([
    Deno.execPath(),
    "run",
    "--allow-all",
    `--config=${join(PROJECT, "deno.json")}`,
    join(import.meta.dirname!, "rig/main.ts"),
    report,
    ...names,
  ], { TMPDIR: directory });
  const failures = JSON.parse(await Deno.readTextFile(report).catch(() => "{}"));
  await Deno.remove(directory, { recursive: true });
  console.log(output);
  for (const name of names) {
    await t.step(name, () => assert(failures[name] === null, failures[name] ?? "It did not run"));
  }
  assert(success, "The rig failed");
});
