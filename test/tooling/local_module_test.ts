import assert from "node:assert/strict";
import { join } from "node:path";
import {
  eventually,
  needs,
  PROJECT,
  type RunOptions,
  type Sandbox,
  sandbox,
} from "../support/mod.ts";

const withPs = needs("ps");

const DAEMONS = ["etcd", "kube-apiserver", "kube-controller-manager"];

function local(box: Sandbox, name: string) {
  const KUBECONFIG = join(box.root, `${name}.kubeconfig`);
  const start = (operation: string, { env, cwd }: RunOptions = {}) =>
    box.start("/bin/sh", [join(PROJECT, "plugins/modules/local", `${operation}.sh`)], {
      cwd,
      env: { HYVE_CLUSTER_NAME: name, KUBECONFIG, ...env },
    });
  const run = async (operation: string, options?: RunOptions) => {
    const { code, stdout, output } = await start(operation, options).result;
    assert.equal(code, 0, output);
    return Object.fromEntries([...stdout.matchAll(/^(\w+)=(.*)$/gm)].map((line) => line.slice(1)));
  };
  return {
    start,
    run,
    status: async (options?: RunOptions) => (await run("status", options)).HYVE_CLUSTER_STATUS,
    kubectl: (...args: string[]) => box.run("kubectl", args, { env: { KUBECONFIG } }),
  };
}

withPs.test("the local module", async (t) => {
  await using box = await sandbox({ env: { CLOUD_PASSWORD: "hunter2" } });
  const dev = local(box, "dev");
  let directory = "";
  const pid = async (daemon: string) => Number(await box.read(join(directory, `${daemon}.pid`)));

  await t.step("finds nothing, and writes nothing, before create", async () => {
    assert.equal(await dev.status(), "NOT_FOUND");
    assert.equal(box.exists(box.hyveHome), false);
  });

  await t.step("finishes a create whose process group was killed", async () => {
    const creating = dev.start("create");
    directory = (await creating.waitFor(/HYVE_LOCAL_DIRECTORY=(.*)\n/))[1]!;
    await eventually(() => pid("kube-apiserver"));
    await creating.kill("SIGKILL", { group: true });
    assert.equal(await dev.status(), "FAILED");

    await dev.run("create");
    assert.equal(await dev.status(), "ACTIVE");
    await dev.run("auth");
    await dev.kubectl("create", "configmap", "kept");
  });

  await t.step("keeps its files private, and the run's variables from its daemons", async () => {
    assert.equal((await Deno.stat(directory)).mode! & 0o077, 0);
    for (const daemon of DAEMONS) {
      const { stdout } = await box.run("ps", ["eww", "-p", `${await pid(daemon)}`]);
      assert.match(stdout, new RegExp(daemon));
      assert.doesNotMatch(stdout, /hunter2/);
    }
  });

  await t.step("keeps repositories apart, and follows one that has moved", async () => {
    await box.write({ "other/hyve.yaml": "" });
    assert.equal(await dev.status({ cwd: "other" }), "NOT_FOUND");
    const env = { HYVE_LOCAL_DIRECTORY: directory, HYVE_HOME: box.path("elsewhere") };
    assert.equal(await dev.status({ cwd: "other", env }), "ACTIVE");
  });

  await t.step("runs a second cluster beside it, though its port is taken", async () => {
    const other = local(box, "other");
    const port = (await box.read(join(directory, "port"))).trim();
    const refused = await other.start("create", { env: { HYVE_PARAM_PORT: port } }).result;
    assert.equal(refused.code, 1);
    assert.match(refused.stderr, new RegExp(`Port ${port} is in use`));

    const { HYVE_CLUSTER_ENDPOINT } = await other.run("create");
    assert.notEqual(new URL(HYVE_CLUSTER_ENDPOINT).port, port);
    await other.run("auth");
    await assert.rejects(other.kubectl("get", "configmap", "kept"), /NotFound/);
    const token = async (name: string) =>
      (await box.readYaml(join(box.root, `${name}.kubeconfig`))).users[0].user.token;
    assert.notEqual(await token("dev"), await token("other"));
    await other.run("delete");
  });

  await t.step(
    "comes back from a reboot with its data, sparing whoever has its old ids",
    async () => {
      const stranger = box.start("sleep", ["600"]);
      for (const daemon of DAEMONS) {
        const old = await pid(daemon);
        Deno.kill(old, "SIGKILL");
        await box.write({ [join(directory, `${daemon}.pid`)]: `${stranger.pid}\n` });
        await eventually(async () =>
          !(await box.start("ps", ["-p", `${old}`, "-o", "stat="]).result).stdout.match(/^[^Z]/)
        );
      }
      assert.equal(await dev.status(), "FAILED");
      await dev.run("create");
      await dev.kubectl("get", "configmap", "kept");
      assert.equal((await stranger.kill("SIGTERM")).code, 143);
    },
  );

  await t.step("restarts the API server for changed params", async () => {
    await dev.run("scale", { env: { HYVE_PARAM_APISERVER_FLAGS: "--v=0 --profiling=false" } });
    await assert.rejects(dev.kubectl("get", "--raw", "/debug/pprof/"), /NotFound/);
    await dev.kubectl("get", "configmap", "kept");
  });

  await t.step("deletes its own directory only, and can do so twice", async () => {
    await dev.run("delete", { env: { HYVE_LOCAL_DIRECTORY: box.path("other") } });
    assert.equal(box.exists("other/hyve.yaml"), true);
    assert.equal(box.exists(directory), false);
    assert.equal(await dev.status(), "NOT_FOUND");
    await assert.rejects(dev.kubectl("get", "--raw", "/version"), /refused/);
    await dev.run("delete");
  });
});
