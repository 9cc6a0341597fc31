import assert from "node:assert/strict";
import { fakeCloud, sandbox } from "../support/mod.ts";
import { declare, source } from "./support.ts";

Deno.test("a named pipe is refused by name, except as the file of variables", async () => {
  await using box = await sandbox();
  await declare(box, source("web"));
  const pipes = ["clusters/pipe.yaml", "web.yaml", "hyve.yaml", "cluster-state/dev.state.yaml"];
  await Deno.mkdir(box.path("cluster-state"));
  for (const path of pipes) {
    await box.run("mkfifo", [path]);
    const { stderr } = await box.fails(["diff"]);
    assert.ok(stderr.includes(`${path}: it is a pipe`), stderr);
    await box.remove(path);
  }

  await declare(box, { name: "login", secret: { keys: ["TOKEN"] } });
  await box.run("mkfifo", [".env"]);
  box.start("sh", ["-c", "echo TOKEN=from-the-pipe >.env"]);
  await box.ok(["reconcile"]);
  assert.equal((await box.get("secret", "login")).data.TOKEN, btoa("from-the-pipe"));
});

Deno.test("a plugin that never finishes loading is named", async () => {
  await using box = await sandbox();
  const never = "new Promise(() => setInterval(() => {}, 1000))";
  const plugin = (setup: string): string => `export default { api: 1, name: "slow", ${setup} };`;
  const rows: [text: string, step: string][] = [
    [plugin(`setup: () => ${never}`), "setup"],
    [plugin("setup() { for (;;); }"), "setup"],
    [`await ${never}; ${plugin("setup() {}")}`, "import"],
  ];
  await Promise.all(rows.map(async ([text, step], at) => {
    await box.write({
      [`${at}/hyve.yaml`]: { plugins: ["./slow.js"], timeouts: { plugin: "2s" } },
      [`${at}/slow.js`]: text,
    });
    const { stderr } = await box.fails(["reconcile"], { cwd: `${at}` });
    assert.match(stderr, new RegExp(`slow\\.js.*${step} did not finish within 2s`));
  }));
});

Deno.test("an output or a variable that is too large in bytes is named", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const large = "界".repeat(60_000);
  await box.write({ large: `HYVE_NOTES=${large}\n` });
  await cloud.inject("create", "cat large");
  await cloud.cluster("dev");
  assert.match((await box.fails(["reconcile"])).stderr, /HYVE_NOTES of create is longer than/);
  assert.deepEqual((await box.state("dev")).driverOutputs, { HYVE_CLUSTER_ID: "id-dev" });
  await box.ok(["reconcile", "--accept-create"]);

  // An earlier release may have stored one.
  const driverOutputs = { HYVE_NOTES: large.repeat(10) };
  await box.write({ "cluster-state/dev.state.yaml": { driverOutputs } });
  assert.match((await box.fails(["reconcile"])).stderr, /largest is the variable HYVE_NOTES/);
});
