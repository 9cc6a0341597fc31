import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { configMap, fakeCloud, sandbox } from "../support/mod.ts";
import {
  ACTIVE,
  ACTIVE_ONCE_MADE,
  AUTH_ONLY,
  homeKubeconfig,
  manifest,
  writeModule,
} from "./support.ts";

const workflow = (jobs: object) => ({ apiVersion: "v1", kind: "Workflow", spec: { jobs } });

Deno.test("an operation is its .yaml, else its .sh, else a bare file", async () => {
  await using box = await sandbox();
  await writeModule(box, {
    "status": ACTIVE_ONCE_MADE,
    "create.yaml": workflow([{ name: "all", steps: [{ run: "echo yaml >made" }] }]),
    "create.sh": "echo sh >made",
    "scale.sh": "echo sh >scaled",
    "scale": "echo bare >scaled",
    "auth/notes.txt": "A directory is no operation.",
  });
  await box.ok(["reconcile"]);
  await box.cluster("dev", { driver: { source: "./modules/m" }, params: { nodes: "2" } });
  await box.ok(["reconcile"]);
  assert.deepEqual([await box.read("made"), await box.read("scaled")], ["yaml\n", "sh\n"]);
});

Deno.test("a workflow operation is one shell that stops at a failure or an exit", async () => {
  await using box = await sandbox();
  await writeModule(box, {
    "status.sh": ACTIVE_ONCE_MADE,
    "create.yaml": workflow({
      network: { steps: [{ name: "vpc", script: "vpc=v1\nfalse" }, { run: "touch made" }] },
    }),
  });
  assert.match((await box.fails(["reconcile"])).stderr, /create failed with exit status 1/);
  assert.ok(!box.exists("made"));

  await box.write({
    "modules/m/create.yaml": workflow({
      network: { steps: [{ name: "vpc", script: "vpc=v1", if: "false" }] },
      cluster: {
        steps: [{ command: `echo "HYVE_VPC=$vpc"; touch made` }, { run: "exit 0" }, {
          run: "false",
        }],
      },
    }),
  });
  const { stderr } = await box.ok(["reconcile"]);
  assert.equal((await box.state("dev")).driverOutputs.HYVE_VPC, "v1");
  assert.match(stderr, /modules\/m\/create.yaml:\d+:\d+.*"if".* is ignored/);
});

Deno.test("operations get the cluster's variables, and none that point at another cluster", async () => {
  const ambient = { KUBECONFIG: "/mine", HELM_KUBECONTEXT: "mine", HYVE_MGMT_KUBECONFIG: "/mine" };
  await using box = await sandbox({ env: { ...ambient, HYVE_CLUSTER_NAME: "other", OWN: "kept" } });
  const cloud = await fakeCloud(box);
  const params = [{ name: "size", required: true }, { name: "tier", default: "free" }];
  await box.write({ "modules/cloud/module.yaml": manifest({ params }), ".env": "FROM_FILE=1\n" });
  await cloud.cluster("dev", { region: "lon1", params: { node_count: "3", Note: "$(id) 'a'" } });
  await cloud.inject("create", `echo HYVE_PARAM_NODE_COUNT=4; [ ! -s "$KUBECONFIG" ]`);
  await cloud.inject("status", "echo HYVE_FLEETING=1");
  await box.ok(["reconcile"], { cwd: "clusters" });

  const env = await cloud.env("create", "dev");
  assert.partialDeepStrictEqual(env, {
    HYVE_CLUSTER_NAME: "dev",
    HYVE_CLUSTER_REGION: "lon1",
    HYVE_PARAM_NODE_COUNT: "3",
    HYVE_PARAM_NOTE: "$(id) 'a'",
    HYVE_MODULE_DIR: box.path("modules/cloud"),
    PWD: box.repo,
    OWN: "kept",
    FROM_FILE: "1",
  });
  assert.ok(env.KUBECONFIG!.startsWith(box.tmp));
  for (const name of ["HELM_KUBECONTEXT", "HYVE_MGMT_KUBECONFIG", "HYVE_PARAM_TIER"]) {
    assert.equal(env[name], undefined, name);
  }
  const later = await cloud.env("auth", "dev");
  assert.partialDeepStrictEqual(later, { HYVE_CLUSTER_ID: "id-dev", HYVE_PARAM_NODE_COUNT: "3" });
  assert.equal(later.HYVE_FLEETING, undefined);
  assert.deepEqual(await box.snapshot(box.tmp), {});
});

Deno.test("every missing tool is named, before any operation that would need it", async () => {
  await using box = await sandbox();
  const tools = [{ name: "acme", description: "Acme CLI" }, { name: "sh" }, { name: "acme-dns" }];
  await writeModule(box, {
    "module.yaml": manifest({ requirements: { tools, env: [{ name: "ACME_TOKEN" }] } }),
    "status.sh": `touch asked; rm ${box.bin}/acme; ${ACTIVE_ONCE_MADE}`,
    "create.sh": "touch made",
  });
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /module tool requirements not met:/);
  assert.match(stderr, /- required tool 'acme' not found in PATH \(Acme CLI\)\n/);
  assert.match(stderr, /- required tool 'acme-dns' not found in PATH\n/);
  assert.ok(!box.exists("asked"));

  await Promise.all([box.program("acme", ""), box.program("acme-dns", "")]);
  assert.match((await box.fails(["reconcile"])).stderr, /required tool 'acme' not found/);
  assert.deepEqual([box.exists("asked"), box.exists("made")], [true, false]);
});

Deno.test("an auth-only module needs no status, and deleting only unregisters", async () => {
  await using box = await sandbox();
  const { kubeconfig } = await box.credentials();
  const resources = [{ name: "web", source: "./web.yaml" }];
  await box.write({ "web.yaml": configMap("web") });
  const files = { ...AUTH_ONLY, "auth.sh": `cp ${kubeconfig} "$KUBECONFIG"` };
  await writeModule(box, files, { dev: { resources } });
  await box.ok(["reconcile"]);
  await writeModule(box, files, { dev: { resources, delete: true } });
  await box.ok(["reconcile"]);
  assert.ok(!box.exists("clusters/dev.yaml"));
  assert.ok(await box.get("configmap", "web"));
});

Deno.test("scripts saved on Windows run, and still find their module", async () => {
  await using box = await sandbox();
  const windows = (text: string): string => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  await writeModule(box, {
    "status.sh": Buffer.from(windows(`#!/bin/sh\nset -e\n${ACTIVE_ONCE_MADE}`), "utf16le"),
    "create.sh": windows(
      `set -e\n\n. "$(dirname "$0")/lib.sh"\necho "HYVE_ID=$id$#"\ntouch made\n`,
    ),
    "lib.sh": "\r\nid=7\r\n",
  });
  assert.match((await box.fails(["reconcile"])).stderr, /Windows line ends \(CRLF\)/);
  await box.write({ "modules/m/lib.sh": "id=7\n" });
  await box.ok(["reconcile"]);
  assert.equal((await box.state("dev")).driverOutputs.HYVE_ID, "70");
});

Deno.test("a module that cannot be used says where and why", async () => {
  await using box = await sandbox();
  const modules = {
    typo: { "module.yaml": "spec:\n  requirement: {}\n", "status.sh": ACTIVE },
    kind: { "module.yaml": manifest(), "status.yaml": "kind: Workflw\n" },
    step: { "module.yaml": manifest(), "status.yaml": workflow([{ steps: [{ name: "x" }] }]) },
    empty: { "status.sh": ACTIVE },
  };
  for (const [name, files] of Object.entries(modules)) {
    for (const [file, text] of Object.entries(files)) {
      await box.write({ [`${name}/${file}`]: text });
    }
    await box.cluster(name, { driver: { source: `./${name}` } });
  }
  await box.cluster("plugin", { driver: { source: "plugin:kubconfig" } });
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /typo\/module.yaml:2:3[^]*Did you mean "requirements"/);
  assert.match(stderr, /kind\/status.yaml:1:7[^]*Did you mean "Workflow"/);
  assert.match(stderr, /step\/status.yaml:\d+:\d+.*needs one of run, script, command/);
  assert.match(stderr, /"\.\/empty" has no module.yaml/);
  assert.match(stderr, /Did you mean "plugin:kubeconfig"/);
});

Deno.test("an operation can name one of the user's contexts, but has no current one", async () => {
  await using box = await sandbox();
  const { plane, token } = await box.credentials();
  const own = {
    "current-context": "hub",
    clusters: [{
      name: "hub",
      cluster: { server: plane.server, "certificate-authority": "ca.crt" },
    }],
    contexts: [{ name: "hub", context: { cluster: "hub", user: "hub" } }],
    users: [{ name: "hub", user: { token } }],
  };
  await box.write({ [homeKubeconfig(box)]: own, [`${box.home}/.kube/ca.crt`]: plane.ca });
  await writeModule(box, {
    "status.sh": `set -e; kubectl config current-context && exit 1
      kubectl --context hub get --raw /version
      kubectl config delete-context hub
      ${ACTIVE}`,
  });
  await box.ok(["reconcile"]);
  assert.deepEqual(await box.readYaml(homeKubeconfig(box)), own);
});
