import assert from "node:assert/strict";
import { join } from "node:path";
import { build } from "../../../tools/build.ts";
import { configMap, type Json, type Plane } from "../../support/mod.ts";
import { CONTROLLER_IMAGE, HOME, type Hub } from "../hub.ts";
import { findRigProgram } from "../rig/isolation.ts";
import { addProgram, busyboxRoot, importImage, SERVICE_IP } from "../rig/node.ts";
import type { Rig } from "./mod.ts";

export async function deployment({ hub, cloud }: Rig): Promise<void> {
  const { box, plane } = hub;
  const create = `kubectl --kubeconfig "$HYVE_MGMT_KUBECONFIG" create namespace from-a-job &&
    ${cloud.command("create")}`;
  const auth = `cat "$HYVE_MGMT_KUBECONFIG" >"$KUBECONFIG"`;
  await buildImage(hub, cloud.module({ "create.sh": create, "auth.sh": auth }));
  using _service = serveKubernetesService(plane);
  await hub.create("Resource", "flags", { manifest: configMap("from-a-pod") });
  await hub.define("host", { access: { method: "primary" } });
  await hub.define("dev", {
    driver: { source: "/modules/cloud" },
    runner: { image: CONTROLLER_IMAGE },
    mgmtCluster: "host",
    resources: [{ name: "flags", namespace: "from-a-job" }],
  });

  const kubectl = (...args: string[]): Promise<string> => box.kubectl(["-n", HOME, ...args]);
  const target = "deployment/hyve-controller";
  await kubectl("scale", target, "--replicas=2");
  try {
    await kubectl("rollout", "status", target, "--timeout=180s");
    await hub.ready("dev");
    await plane.api("GET", "/api/v1/namespaces/from-a-job/configmaps/from-a-pod");
    const { items } = JSON.parse(
      await kubectl("get", "pods", "-l", "app.kubernetes.io/name", "-ojson"),
    );
    const metrics = await Promise.all(
      items.map(async ({ status }: Json) =>
        (await fetch(`http://${status.podIP}:8080/metrics`)).text()
      ),
    );
    const leaders = metrics.filter((text) => /^hyve_controller_leader 1$/m.test(text));
    assert.deepEqual([metrics.length, leaders.length], [2, 1]);
  } catch (error) {
    console.error(await kubectl("logs", "-l", "app.kubernetes.io/name", "--tail=30", "--prefix"));
    throw error;
  } finally {
    await kubectl("scale", target, "--replicas=0");
  }
}

/** What the Containerfile makes, but on BusyBox, and with a module in place of git and Helm. */
async function buildImage({ box }: Hub, module: Record<string, string | object>): Promise<void> {
  const root = await busyboxRoot();
  await build(join(root, "usr/local"));
  await addProgram(root, Deno.execPath(), "usr/local/lib/hyve/deno");
  await addProgram(root, findRigProgram("kubectl")!, "usr/local/bin/kubectl");
  for (const [name, content] of Object.entries(module)) {
    await box.write({ [join(root, "modules/cloud", name)]: content });
  }
  await importImage(CONTROLLER_IMAGE, root, { Entrypoint: ["hyve"], User: "65532" });
}

/** The rig has no kube-proxy to lead the address of the `kubernetes` Service to the API server. */
function serveKubernetesService({ server }: Plane): Disposable {
  const listener = Deno.listen({ hostname: SERVICE_IP, port: 443 });
  const forward = async (from: Deno.Conn): Promise<void> => {
    const to = await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(server).port) });
    await Promise.allSettled([
      from.readable.pipeTo(to.writable),
      to.readable.pipeTo(from.writable),
    ]);
  };
  (async () => {
    for await (const connection of listener) forward(connection);
  })();
  return listener;
}
