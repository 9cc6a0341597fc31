import assert from "node:assert/strict";
import { configMap, eventually, unique } from "../../support/mod.ts";
import { kubeconfigFor } from "../hub.ts";
import { DASH } from "../rig/node.ts";
import type { Rig } from "./mod.ts";

interface Case {
  files?: Record<string, string>;
  requirements?: object;
  spec?: object;
  reason: string;
  message: RegExp;
}

const ACTIVE = { "status.sh": "echo HYVE_CLUSTER_STATUS=ACTIVE" };

export async function failures({ hub, cloud, guest }: Rig): Promise<void> {
  const [org, password] = [await hub.namespace(), unique("canary")];
  const strict = await hub.namespace({ "pod-security.kubernetes.io/enforce": "restricted" });
  await using registry = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen: () => {} },
    () => new Response(null, { status: 404 }),
  );
  const canary = `${hub.box.root}/exec-ran`;
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "touch", args: [canary] };
  const cases: Record<string, Case> = {
    unset: {
      spec: { runner: {} },
      reason: "ImageUnavailable",
      message: /No image is set for status/,
    },
    unpullable: {
      spec: { runner: { image: `127.0.0.1:${registry.addr.port}/absent:1` } },
      reason: "ImageUnavailable",
      message: /Cannot pull the image \S+\/absent:1 for status/,
    },
    tools: {
      requirements: {
        tools: [{ name: "civo", description: "Civo CLI" }, { name: "sh" }, { name: "git" }],
      },
      reason: "RequirementsNotMet",
      message: /'civo' not found in PATH \(Civo CLI\)\n.*'git' not found in PATH\n/,
    },
    variables: {
      requirements: { env: [{ name: "PASSWORD" }, { name: "CONTROLLER_ONLY" }] },
      reason: "RequirementsNotMet",
      message: /not met:\n {2}- required variable 'CONTROLLER_ONLY' is not set\n/,
    },
    script: {
      files: { "status.sh": `echo "no login with $PASSWORD" >&2; exit 3` },
      reason: "ScriptFailed",
      message: /status failed with exit status 3\n.*no login with \*\*\*/,
    },
    auth: {
      files: { ...ACTIVE, "auth.sh": `echo "token: ${password}-2"; echo expired; exit 4` },
      reason: "ScriptFailed",
      message: /auth failed with exit status 4\n.*token: \*\*\*\n.*expired/,
    },
    slow: {
      spec: { workflows: { beforeCreate: ["slow"] } },
      reason: "ScriptFailed",
      message: /did not finish within 12s/,
    },
    killed: {
      files: { "status.sh": `${cloud.command("status")}; kill -s KILL 0; sleep 600` },
      reason: "PodFailed",
      message: /The pod killed-status-\S+ ended before status did: exit status 137/,
    },
    deleted: {
      files: { "status.sh": `${cloud.command("started")}; sleep 600` },
      reason: "PodFailed",
      message: /pod .*deleted-status-.*deleted/,
    },
    relayed: {
      files: {
        ...ACTIVE,
        "auth.sh": `echo '${JSON.stringify(kubeconfigFor(guest, { exec }))}' >"$KUBECONFIG"`,
      },
      spec: { resources: [{ name: "flags" }] },
      reason: "ReconcileFailed",
      message: /"exec" would run "touch" in the controller/,
    },
  };
  const files = Object.entries(cases).flatMap(([name, { files, requirements }]) =>
    Object.entries(cloud.module(files, { requirements }))
      .map(([file, content]) => [`${name}/${file}`, content])
  );
  const source = await hub.publish("faulty", Object.fromEntries(files));
  await hub.environment(org, { PASSWORD: password });
  await hub.create("Resource", `${org}/flags`, { manifest: configMap("flags") });
  const run = `stop() { ${cloud.command("stopped")}; exit 1; }; trap stop TERM; sleep 600 & wait`;
  const steps = [{ run, timeout: "12s", container: DASH }];
  await hub.create("Workflow", `${org}/slow`, { jobs: [{ name: "main", steps }] });
  await hub.start([], { CONTROLLER_ONLY: "canary" });

  const check = async (
    ref: string,
    module: string,
    { spec, reason, message }: Case,
  ): Promise<void> => {
    const driver = { source: `${source}//${module}` };
    await hub.define(ref, { driver, runner: { image: DASH }, ...spec });
    await hub.until(ref, reason, message);
    if (module === "slow") await eventually(() => cloud.count("stopped slow") > 0);
    await hub.patch(ref, { spec: { pause: true } }); // Its retries would only slow the others.
  };
  await Promise.all([
    eventually(() => cloud.count("started deleted") > 0).then(() =>
      hub.box.kubectl([
        "delete",
        "pods",
        "-n",
        org,
        "-l",
        "hyve.io/cluster=deleted",
        "--wait=false",
      ])
    ),
    ...Object.entries(cases).map(([name, given]) => check(`${org}/${name}`, name, given)),
    check(`${strict}/refused`, "unset", { reason: "PodFailed", message: /violates PodSecurity/ }),
  ]);
  assert.equal(cloud.count("status tools") + cloud.count("status variables"), 0);
  assert(!hub.box.exists(canary));
  assert(!hub.log.includes(password));
  await eventually(async () =>
    await hub.box.kubectl(["get", "jobs", "-n", org, "-o", "name"]) === ""
  );
}
