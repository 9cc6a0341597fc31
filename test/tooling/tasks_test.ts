import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import config from "../../deno.json" with { type: "json" };
import { findProgram } from "../../src/system/programs.ts";
import { configMap, fakeCloud, PROJECT, type Sandbox, sandbox } from "../support/mod.ts";

function startTask(box: Sandbox, args: string[], env = {}) {
  const flags = ["--quiet", "--config", join(PROJECT, "deno.json")];
  const PATH = `${box.env.PATH}:${dirname(Deno.execPath())}`;
  return box.start(Deno.execPath(), ["task", ...flags, ...args], { env: { PATH, ...env } });
}

Deno.test("no task is given every permission by a flag", () => {
  for (const { command } of Object.values(config.tasks)) {
    assert.doesNotMatch(command, /\s(-A|--allow-\w+)\b/);
  }
});

Deno.test("the reconcile task acts on the caller's directory, with LD_LIBRARY_PATH and no Helm", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await box.write({ "web.yaml": configMap("web") });
  await cloud.cluster("dev", { resources: [{ name: "web", source: "./web.yaml" }] });
  for (const name of ["kubectl", "cat", "env", "rm", "sleep", "readlink"]) {
    await Deno.symlink(findProgram(name, box.env as Record<string, string>)!, join(box.bin, name));
  }
  const env = { PATH: box.bin, HYVE_TOOLS: box.tmp, LD_LIBRARY_PATH: "/opt/lib" };

  const { code, output } = await startTask(box, ["reconcile", "dev"], env).result;
  assert.equal(code, 0, output);
  assert.ok(await box.get("configmap", "web"));
  assert.equal((await cloud.env("create", "dev")).LD_LIBRARY_PATH, "/opt/lib");
  const installed = await box.ok(["reconcile"], { env });
  assert.doesNotMatch(output + installed.output, /helm|warning|\bInfo\b/i);
});

Deno.test("a script gets an absolute HOME when hyve has none, or kubectl would write in the repository", async () => {
  await using box = await sandbox();
  await box.write({
    "m/module.yaml": { kind: "Module" },
    "m/status.sh": `echo "home is $HOME" >&2; echo HYVE_CLUSTER_STATUS=CREATING`,
  });
  await box.cluster("dev", { driver: { source: "./m" } });
  const env = { HOME: undefined, HYVE_HOME: box.hyveHome };
  assert.match((await box.ok(["reconcile"], { env })).stderr, /home is \//);
});

Deno.test("Ctrl-C under a task counts once, so the script gets its grace", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("dev");
  await cloud.inject(
    "create",
    "trap 'sleep 1.5; echo HYVE_SAVED=yes; exit 1' TERM; echo begun >&2; sleep 600 & wait",
  );
  const run = startTask(box, ["reconcile"]);
  await run.waitFor("begun");
  assert.equal((await run.kill("SIGINT", { group: true })).code, 130, run.output);
  assert.equal((await box.state("dev")).driverOutputs.HYVE_SAVED, "yes");
});

Deno.test("the demo shows a whole cycle, and leaves nothing behind", async () => {
  await using box = await sandbox();
  const fixture = await box.snapshot(join(PROJECT, "fixtures/demo"));
  const { code, output } = await startTask(box, ["demo"]).result;
  assert.equal(code, 0, output);
  const step = (heading: string): string => output.split(`# ${heading}`)[1]!.split("\n\n# ")[0]!;
  assert.match(step("See the drift"), /Edited[^]*DATABASE_PASSWORD[^]*replicas/);
  assert.equal(step("Repair it").match(/drift detected \(live drift\)/g)?.length, 3);
  assert.doesNotMatch(step("With nothing to do"), /drift detected/);
  assert.doesNotMatch(output.split("# Create the cluster")[1]!, /correct-horse|warning:/i);

  assert.deepEqual(await box.snapshot(join(PROJECT, "fixtures/demo")), fixture);
  for (const directory of [box.home, box.tmp, box.repo]) {
    assert.deepEqual(await box.snapshot(directory), {});
  }
});
