import assert from "node:assert/strict";
import { configMap, eventually, type Json, unique } from "../../support/mod.ts";
import type { Hub } from "../hub.ts";
import { BUSYBOX, DASH } from "../rig/node.ts";
import type { Rig } from "./mod.ts";

export async function wholeLife({ hub, cloud, guest }: Rig): Promise<void> {
  const [org, password] = [await hub.namespace(), `it's ${unique("canary")}`];
  const auth = `set -x; export KEEPER_KUBECONFIG="$(${cloud.command("auth")})"`;
  const source = await hub.publish(
    "cloud",
    cloud.module({
      // Larger than one Secret.
      "lib/big data": "x".repeat(1_200_000),
      "lib/size": `#!/bin/sh\nwc -c <"$HYVE_MODULE_DIR/lib/big data"`,
      "create.sh": `set -e
        ${cloud.command("create", "$CLOUD_PASSWORD $HYVE_PARAM_NODES $HYVE_NETWORK")}
        echo HYVE_FROM_STDERR=no >&2
        sleep 600 &
        printf "HYVE_CLUSTER_ID=c-$("$HYVE_MODULE_DIR/lib/size")"`,
      "auth.yaml": {
        apiVersion: "v1",
        kind: "ClusterAuth",
        spec: { methods: [{ name: "api", auth: { script: auth }, exports: "KEEPER_KUBECONFIG" }] },
      },
    }, { requirements: { env: [{ name: "CLOUD_PASSWORD" }], tools: [{ name: "wget" }] } }),
  );
  await hub.configure({ defaultModuleImage: BUSYBOX, defaultWorkflowImage: DASH });
  await hub.environment(org, { CLOUD_PASSWORD: password });
  const hook = (run: string): object => ({ jobs: [{ name: "main", steps: [{ run }] }] });
  await hub.create("Workflow", `${org}/default-network`, hook("echo HYVE_NETWORK=n-1"));
  await hub.create(
    "Workflow",
    `${org}/backup`,
    hook(cloud.command("backup", "$(cat $KUBECONFIG)")),
  );
  await hub.create("Resource", `${org}/flags`, { manifest: configMap("flags", { colour: "red" }) });
  const sightings = watchEverything(hub, org);
  await hub.start();

  await hub.box.write({
    "dev.yaml": {
      apiVersion: "hyve.io/v1alpha1",
      kind: "ClusterDefinition",
      metadata: { name: "dev", namespace: org },
      spec: {
        driver: { source, version: "v1.0.0" },
        params: { nodes: "3" },
        workflows: { beforeCreate: ["network"], onDestroy: [{ name: "backup" }] },
        resources: [{ name: "flags" }],
      },
    },
  });
  await hub.box.kubectl(["apply", "-n", org, "-f", "dev.yaml"]);
  const { status } = await hub.ready(`${org}/dev`);
  assert.equal(cloud.bodies.get("create dev"), `${password} 3 n-1`);
  assert.equal(status.driverOutputs.HYVE_CLUSTER_ID, "c-1200000");
  assert.equal(status.driverOutputs.HYVE_FROM_STDERR, undefined);
  assert.match(status.locked[`${source}@v1.0.0`].sha256, /^[\da-f]{64}$/);
  const flags = await guest.api("GET", "/api/v1/namespaces/default/configmaps/flags");
  assert.equal(flags.data.colour, "red");
  await hub.box.kubectl(["wait", "-n", org, "clusterdefinition/dev", "--for=condition=Ready"]);
  const table = await hub.box.kubectl(["get", "cdef", "-n", org, "-o", "wide"]);
  assert.match(table, /dev +True +Reconciled +ACTIVE .* as declared/);
  assert.match(await hub.box.kubectl(["describe", "cdef", "dev", "-n", org]), /Finished create/);

  await hub.box.kubectl(["delete", "-n", org, "-f", "dev.yaml", "--cascade=foreground"]);
  assert.deepEqual(
    cloud.calls.map((call) => call.replace(" dev", "")),
    ["status", "create", "status", "auth", "status", "auth", "backup", "delete", "status"],
  );
  assert.equal(cloud.bodies.get("delete dev"), " c-1200000");
  assert(cloud.bodies.get("backup dev")!.includes(guest.token));

  const seen = await sightings.stop() + hub.log + await hub.events(`${org}/dev`);
  assert.match(seen, /dev-auth-\w+ relay 0/);
  assert.match(seen, /HYVE_CLUSTER_ID=c-1200000/);
  for (const secret of [password.slice(5), guest.token]) assert(!seen.includes(secret), secret);
  await eventually(async () => {
    const left = await hub.box.kubectl(["get", "jobs,pods,secrets", "-n", org, "-o", "name"]);
    assert.equal(left, "secret/hyve-cli-secrets\n");
  });
}

/** Collects every version of every Job and pod in a namespace, and each pod's log file. */
function watchEverything({ box }: Hub, namespace: string): { stop(): Promise<string> } {
  const env = { KUBECONFIG: `${box.root}/admin.kubeconfig` };
  const watches = ["jobs", "pods"].map((kind) =>
    box.start("kubectl", ["get", kind, "-n", namespace, "--watch", "-o", "json"], { env })
  );
  // The kubelet removes a log with its pod, but a second link keeps the file.
  const kept = Deno.makeTempDirSync({ dir: "/var/log" });
  const timer = setInterval(() => {
    for (const { name } of Deno.readDirSync("/var/log/pods")) {
      Deno.link(`/var/log/pods/${name}/script/0.log`, `${kept}/${name}`).catch(() => {});
    }
  }, 20);
  return {
    async stop(): Promise<string> {
      clearInterval(timer);
      const objects = await Promise.all(watches.map((watch) => watch.kill()));
      const logs = [...Deno.readDirSync(kept)].map(({ name }) => box.read(`${kept}/${name}`));
      return [...objects.map(({ stdout }: Json) => stdout), ...await Promise.all(logs)].join("\n");
    },
  };
}
