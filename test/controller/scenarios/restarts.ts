import assert from "node:assert/strict";
import { eventually } from "../../support/mod.ts";
import { HOME, LEASE } from "../hub.ts";
import { BUSYBOX } from "../rig/node.ts";
import type { Rig } from "./mod.ts";

export async function killedDuringCreate({ hub, cloud }: Rig): Promise<void> {
  const driver = { source: await hub.publish("cloud", cloud.module()) };
  const names = ["running", "finished"];
  const [finishRunning, finishUnwatched] = names.map((name) => cloud.hold(`create ${name}`));
  const first = await hub.start();
  for (const name of names) await hub.define(name, { driver, runner: { image: BUSYBOX } });
  for (const name of names) {
    await eventually(async () =>
      (await hub.get(name)).status?.driverOutputs?.HYVE_VPC_ID === "vpc-1"
    );
    await hub.until(name, "Creating");
  }
  await first.kill("SIGKILL");
  await hub.plane.api("DELETE", LEASE);

  finishUnwatched!();
  const selector = "hyve.io/cluster=finished,hyve.io/step=create";
  const wait = ["wait", "--for=condition=Complete", "--timeout=120s", "job", "-l", selector];
  await hub.box.kubectl([...wait, "-n", HOME]);
  const second = await hub.start();
  await second.waitFor(/running\] Following the Job running-create-\w+ again/);
  finishRunning!();
  for (const name of names) {
    const { status } = await hub.ready(name);
    assert.equal(cloud.count(`create ${name}`), 1);
    assert.equal(status.driverOutputs.HYVE_CLUSTER_ID, "c-1");
    assert.equal(status.unfinishedCreate, undefined);
  }
}

export async function takeover({ hub, cloud }: Rig): Promise<void> {
  const driver = { source: await hub.publish("cloud", cloud.module()) };
  const leader = await hub.start(["--lease", "8s"]);
  const standby = await hub.start(["--lease", "8s"]);
  await hub.define("dev", { driver, runner: { image: BUSYBOX } });
  await hub.ready("dev");
  const finishDelete = cloud.hold("delete dev");
  await hub.delete("dev");
  await eventually(() => cloud.count("delete dev") === 1);
  assert.doesNotMatch(standby.output, /dev/);

  await leader.kill("SIGKILL");
  const [, identity] = await standby.waitFor(/Leading as (\S+)/);
  assert.equal((await hub.plane.api("GET", LEASE)).spec.holderIdentity, identity);
  await hub.until("dev", "Deleting", /Waiting for the Job dev-delete-\w+/);
  finishDelete();
  await hub.gone("dev");
  assert.deepEqual([cloud.count("create dev"), cloud.count("delete dev")], [1, 1]);
}
