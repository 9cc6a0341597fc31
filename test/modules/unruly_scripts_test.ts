import assert from "node:assert/strict";
import { eventually, type Sandbox, sandbox } from "../support/mod.ts";
import { ACTIVE, ACTIVE_ONCE_MADE, writeModule } from "./support.ts";

async function isRunning(box: Sandbox, pidFile: string): Promise<boolean> {
  const stat = await Deno.readTextFile(`/proc/${Number(await box.read(pidFile))}/stat`).catch(() =>
    ""
  );
  return /\) [^Z]/.test(stat);
}

Deno.test("logs stream and outputs are stored while the script still runs", async () => {
  await using box = await sandbox();
  await writeModule(box, {
    "status.sh": ACTIVE_ONCE_MADE,
    "create.sh": `echo HYVE_VPC=v1; echo "making the network" >&2
      until [ -f go ]; do sleep 0.1; done
      echo "quota exceeded" >&2; exit 3`,
  });
  const running = box.spawn(["reconcile"]);
  await running.waitFor("[dev] create: making the network");
  await eventually(async () => (await box.state("dev")).driverOutputs.HYVE_VPC === "v1");
  await box.write({ go: "" });
  const { code, stderr } = await running.result;
  assert.equal(code, 1);
  assert.match(stderr, /create failed with exit status 3\n.*making the network\n.*quota exceeded/);
  assert.equal((await box.state("dev")).driverOutputs.HYVE_VPC, "v1");
});

Deno.test("a script that hangs is ended, with its children", async () => {
  await using box = await sandbox();
  await box.write({ "hyve.yaml": { timeouts: { query: "5s" } } });
  await writeModule(box, { "status.sh": "sleep 600 & echo $! >pid; echo polling >&2; wait" });
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /status did not finish within 5s\n.*polling\n.*"timeouts" in hyve.yaml/);
  await eventually(async () => !await isRunning(box, "pid"));
});

Deno.test("a script reads end of file, and a daemon that it leaves holds nothing up", async () => {
  await using box = await sandbox();
  await writeModule(box, { "status.sh": `cat >input; sleep 900 & echo $! >pid; ${ACTIVE}` });
  await box.ok(["reconcile"], { stdin: "meant for hyve\n" });
  const survived = await isRunning(box, "pid");
  if (survived) Deno.kill(Number(await box.read("pid")));
  assert.ok(survived);
  assert.equal(await box.read("input"), "");
});

Deno.test("a gigabyte of output takes bounded memory, and the outputs after it count", async () => {
  await using box = await sandbox();
  await writeModule(box, {
    "status.sh": `yes "a line of the log" | head -c 500000000
      head -c 500000000 /dev/zero >&2
      echo; grep VmHWM /proc/$PPID/status >peak; ${ACTIVE}`,
  });
  const { stderr } = await box.ok(["reconcile"]);
  assert.match(stderr.slice(-1000), /status prints too much/);
  const peakKb = Number(/\d+/.exec(await box.read("peak"))![0]);
  assert.ok(peakKb > 20_000 && peakKb < 400_000, `${peakKb} kB`);
});

Deno.test("a TypeScript module that hangs or misbehaves fails, and keeps its outputs", async () => {
  await using box = await sandbox();
  await box.write({
    "hyve.yaml": { plugins: ["./cloud.js"] },
    "cloud.js": `export default { api: 1, name: "cloud", setup: ({ module }) => module({
      name: "cloud",
      status: () => "NOT_FOUND",
      create(ctx) {
        ctx.output("HYVE_VPC", "v-" + ctx.name);
        if (ctx.name === "stuck") return new Promise(() => {});
        ctx.log("using " + ctx.secret("CLOUD_KEY"));
        ctx.output("vpc", "1");
      },
    }) };`,
  });
  for (const name of ["stuck", "wrong"]) {
    await box.cluster(name, { driver: { source: "plugin:cloud" } });
  }
  const { stderr } = await box.fails(["reconcile", "wrong"], { env: { CLOUD_KEY: "canary-key" } });
  assert.match(stderr, /create: using \*\*\*\n/);
  assert.match(stderr, /create of plugin:cloud failed: the output "vpc" must/);

  await box.write({ "hyve.yaml": { plugins: ["./cloud.js"], timeouts: { operation: "1s" } } });
  const stuck = await box.fails(["reconcile", "stuck"]);
  assert.match(stuck.stderr, /create of plugin:cloud did not finish within 1s/);
  for (const name of ["stuck", "wrong"]) {
    assert.equal((await box.state(name)).driverOutputs.HYVE_VPC, `v-${name}`);
  }
});
