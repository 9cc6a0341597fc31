import assert from "node:assert/strict";
import { parse } from "yaml";
import { HOME } from "../hub.ts";
import { BUSYBOX } from "../rig/node.ts";
import type { Rig } from "./mod.ts";

export async function management({ hub, cloud, guest }: Rig): Promise<void> {
  const org = await hub.namespace();
  const send = (operation: string): string =>
    cloud.command(operation, "$(cat $HYVE_MGMT_KUBECONFIG)");
  const managed = cloud.module({
    "status.sh": `echo "HYVE_CLUSTER_STATUS=$(${send("status")})"`,
    "create.sh": send("create"),
  }, { runner: { image: BUSYBOX } });
  const existing = {
    "module.yaml": {
      apiVersion: "v1",
      kind: "Module",
      metadata: { name: "old", type: "authOnly" },
    },
    "auth.sh": `mkdir -p ~/.kube && ${cloud.command("auth")} >~/.kube/config`,
  };
  const driver = { source: await hub.publish("managed", managed) };
  const authOnly = { source: await hub.publish("existing", existing) };
  // The module's image and the cluster's both win over this one.
  const unusable = `${cloud.address}/absent:1`;
  await hub.configure({ organizationsMayUseHostCluster: true, defaultModuleImage: unusable });
  await hub.define("default-host", { access: { method: "primary" } });
  await hub.define(`${org}/default-app`, { driver, mgmtCluster: "capi-mgmt" });
  await hub.define(`${org}/default-capi-mgmt`, { driver: authOnly, runner: { image: BUSYBOX } });
  await hub.define(`${org}/hosted`, { driver, mgmtCluster: "host" });
  await hub.start();
  await Promise.all([hub.ready(`${org}/default-app`), hub.ready(`${org}/hosted`)]);

  const tokenOf = (call: string): string => parse(cloud.bodies.get(call)!).users[0].user.token;
  assert.equal(tokenOf("create default-app"), guest.token);
  const token = tokenOf("create hosted");
  assert.notEqual(token, tokenOf("status hosted"));
  const claims = JSON.parse(atob(token.split(".")[1]!.replaceAll("-", "+").replaceAll("_", "/")));
  assert.equal(claims.sub, `system:serviceaccount:${HOME}:hyve-host-admin`);
  assert(claims.exp - claims.iat <= 3600);
  await hub.box.write({ minted: cloud.bodies.get("create hosted")! });
  const asked = ["--kubeconfig", "minted", "auth", "can-i", "*", "*", "--all-namespaces"];
  assert.equal(await hub.box.kubectl(asked), "yes\n");
}
