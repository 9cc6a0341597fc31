// Runs in the rig: main.ts REPORT SCENARIO... Writes each scenario's failure, or null, to REPORT.
import { startPlane } from "../../support/mod.ts";
import { openHub } from "../hub.ts";
import { SCENARIOS } from "../scenarios/mod.ts";
import { Cloud } from "./cloud.ts";
import { requireIsolation } from "./isolation.ts";
import { startNode } from "./node.ts";

requireIsolation();
const [report, ...names] = Deno.args;
const [host, guest] = await Promise.all([
  startPlane({ flags: ["--kubelet-preferred-address-types=InternalIP"] }),
  startPlane(),
]);
await startNode(host);

const failures: Record<string, string | null> = {};
for (const name of names) {
  const start = performance.now();
  try {
    await using cloud = new Cloud(guest);
    await using hub = await openHub(host);
    await SCENARIOS[name]!({ hub, cloud, guest });
    failures[name] = null;
  } catch (error) {
    failures[name] = Deno.inspect(error);
  }
  console.log(`${Math.round((performance.now() - start) / 1000)} s: ${name}`);
  await Deno.writeTextFile(report!, JSON.stringify(failures));
}
// The planes and the node end with the rig.
Deno.exit();
