// Other tests prove that nothing was written by finding nothing, so the finders must be shown to find.
import assert from "node:assert/strict";
import { faultProxy } from "./fault_proxy.ts";
import { fakeCloud, needs, PROJECT, sandbox } from "./mod.ts";

Deno.test("a sandbox counts its own API writes, and neither dry runs nor other users'", async () => {
  await using box = await sandbox();
  const env = { KUBECONFIG: (await box.credentials()).kubeconfig };
  const writes = await box.writesDuring(async () => {
    await box.run("kubectl", ["create", "configmap", "mine"], { env });
    await box.run("kubectl", ["create", "configmap", "tried", "--dry-run=server"], { env });
    await box.kubectl(["create", "configmap", "theirs"]);
  });
  assert.deepEqual(writes.map((write) => write.split("?")[0]), [
    `create /api/v1/namespaces/${box.namespace}/configmaps`,
  ]);
  assert.equal((await box.get("configmap", "mine")).metadata.namespace, box.namespace);
  assert.equal(await box.get("configmap", "tried"), null);
});

Deno.test("the proxy knows Helm's requests, and resets one before or after its write", async () => {
  await using box = await sandbox();
  await using proxy = await faultProxy(box);
  const env = { KUBECONFIG: (await box.credentials()).kubeconfig };
  for (const when of ["before", "after"] as const) {
    proxy.failOnce(({ helm, write }) => write && !helm, `reset ${when}`);
    const { code } = await box.start("kubectl", ["create", "secret", "generic", when], { env })
      .result;
    assert.equal(code, 1);
  }
  const { items } = await box.api("GET", `/api/v1/namespaces/${box.namespace}/secrets`);
  assert.deepEqual(items.map(({ metadata }) => metadata.name), ["after"]);
  for (const program of ["helm", "helm3"]) {
    proxy.failOnce(({ helm, path }) => helm && path.endsWith("/secrets"), 403);
    assert.match((await box.start(program, ["list"], { env }).result).stderr, /injected fault/);
    await box.run(program, ["list"], { env });
  }
});

Deno.test("a snapshot sees a changed byte and a changed mode", async () => {
  await using box = await sandbox();
  await box.write({ "a/b": "1" });
  const first = await box.snapshot();
  await box.write({ "a/b": "2" });
  const second = await box.snapshot();
  await Deno.chmod(box.path("a/b"), 0o400);
  assert.equal(new Set([first, second, await box.snapshot()].map((files) => files["a/b"])).size, 3);
});

Deno.test("a sandbox has the Helm that it asked for", async () => {
  for (const helm of [3, 4] as const) {
    await using box = await sandbox({ helm });
    assert.match(
      (await box.run("helm", ["version", "--short"])).stdout,
      new RegExp(`^v${helm}\\.`),
    );
  }
});

Deno.test("the fake cloud logs its calls and takes injected faults", async () => {
  await using box = await sandbox({ env: { HYVE_CLUSTER_NAME: "dev" } });
  const cloud = await fakeCloud(box);
  await box.run("sh", ["modules/cloud/create.sh"]);
  assert.match((await box.run("sh", ["modules/cloud/status.sh"])).stdout, /=ACTIVE/);
  await cloud.inject("delete", "echo waiting; sleep 600");
  const deleting = box.start("sh", ["modules/cloud/delete.sh"]);
  await deleting.waitFor("waiting");
  assert.equal((await deleting.kill("SIGKILL", { group: true })).code, 137);
  assert.deepEqual(await cloud.calls(), ["create dev", "status dev", "delete dev"]);
  assert.equal((await cloud.env("create", "dev")).HOME, box.home);
});

Deno.test("a test that lacks a program is skipped with the way to install it, and fails in CI", async () => {
  await using box = await sandbox();
  await box.program("zsh", "true");
  await box.write({
    "a_test.ts": `import { needs } from ${JSON.stringify(import.meta.resolve("./needs.ts"))};
      needs("zsh").test("present", () => {});
      needs("zsh", "fish").test("absent", () => {});`,
  });
  const flags = ["--no-check", "--permission-set=test", `--config=${PROJECT}/deno.json`];
  const run = (CI?: string) => {
    const env = { PATH: box.bin, HYVE_TOOLS: box.tmp, NO_COLOR: "1", CI };
    return box.start(Deno.execPath(), ["test", ...flags, "a_test.ts"], { env }).result;
  };
  const [local, ci] = [await run(), await run("true")];
  assert.deepEqual([local.code, ci.code], [0, 1], local.output + ci.output);
  assert.match(local.stdout, /absent \[needs fish; run: sudo apt-get install fish\] ... ignored/);
  assert.match(ci.stdout, /present ... ok[^]*absent .* FAILED/);
});

const withTools = needs("sops", "age", "age-keygen", "promtool");

withTools.test("a sandbox has a working sops, age and promtool", async () => {
  await using box = await sandbox({ env: { SOPS_AGE_KEY_FILE: "key" } });
  await box.write({ "plain.yaml": "a: b\n" });
  const script =
    `age-keygen -o key && sops encrypt --age "$(age-keygen -y key)" plain.yaml >sealed.yaml
    echo 'up 1' | promtool check metrics 2>&1; sops decrypt sealed.yaml`;
  assert.match((await box.run("sh", ["-c", script])).stdout, /^up no help text\na: b\n$/);
});
