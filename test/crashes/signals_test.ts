import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { loggingHooks, steps } from "../lifecycle/hooks.ts";
import { fromRunner } from "../support/helpers.ts";
import { configMap, eventually, fakeCloud, sandbox } from "../support/mod.ts";

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"] as const) {
  Deno.test(`${signal} during create keeps the outputs, ends the script, and owes the hooks`, async () => {
    await using box = await sandbox();
    const cloud = await fakeCloud(box);
    await cloud.inject(
      "create",
      `echo HYVE_VPC_ID=v1; echo ACTIVE >"$status"; sleep 600 & echo "child $!" >&2; wait`,
    );
    await cloud.cluster("dev", { workflows: await loggingHooks(box, cloud) });
    await cloud.cluster("later");

    const running = box.spawn(["reconcile", "--concurrency", "1"]);
    const [, child] = await running.waitFor(/child (\d+)/);
    await eventually(async () => (await box.state("dev")).driverOutputs.HYVE_VPC_ID === "v1");
    const { code } = await running.kill(signal);
    if (signal !== "SIGKILL") assert.equal(code, 130);
    await eventually(() => !existsSync(`/proc/${child}/fd/1`));
    assert.equal(await steps(cloud), "status beforeCreate create");

    assert.match((await box.ok(["reconcile", "dev"])).stderr, /--accept-create/);
    assert.equal(await steps(cloud), "status auth onCreate afterCreate");
  });
}

Deno.test("a second Ctrl-C does not wait for a script that ignores the first", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.inject("create", `trap '' TERM; echo "script $$" >&2; sleep 600`);
  await cloud.cluster("dev");
  const running = box.spawn(["reconcile"]);
  const [, script] = await running.waitFor(/script (\d+)/);
  running.kill("SIGINT");
  await running.waitFor("Ctrl-C again");
  const { code, stdout } = await running.kill("SIGINT");
  assert.equal(code, 130);
  assert.doesNotMatch(stdout, /CLUSTER/, "the run came to its orderly end");
  await eventually(() => !existsSync(`/proc/${script}/fd/1`));
});

Deno.test("what a killed apply made is all removed by delete: true", async () => {
  await using box = await sandbox();
  const names = Array.from({ length: 150 }, (_, at) => `many-${at}`);
  const many = { name: "many", source: "./many.yaml" };
  // With no nodes a Job never finishes, so the entry is certain to be unfinished at the kill.
  const stuck = `apiVersion: batch/v1\nkind: Job\nmetadata: {name: stuck}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: none}]}}}\n`;
  await box.write({ "many.yaml": [...names.map((name) => configMap(name)), stuck].join("---\n") });
  await box.cluster("dev", { resources: [{ ...many, wait: true }] });
  const made = async () => {
    const { items } = await box.api("GET", `/api/v1/namespaces/${box.namespace}/configmaps`);
    return items.filter(({ metadata }) => names.includes(metadata.name)).length;
  };

  const running = box.spawn(["reconcile"]);
  await eventually(async () => await made() > 0);
  await running.kill("SIGKILL");
  await box.cluster("dev", { resources: [{ ...many, delete: true }] });
  await box.ok(["reconcile"]);
  assert.deepEqual([await made(), await box.get("job", "stuck")], [0, null]);
});

for (const stray of [`Promise.reject(new Error("boom"))`, `throw new Error("boom")`]) {
  Deno.test(`a plugin's stray \`${stray}\` stops the run in order`, async () => {
    await using box = await sandbox();
    const cloud = await fakeCloud(box);
    await cloud.inject("create", "echo HYVE_VPC_ID=v1; exec sleep 600");
    await cloud.cluster("dev");
    await box.write({
      "hyve.yaml": { plugins: ["./stray.js"] },
      "stray.js": `import { existsSync, readFileSync } from "node:fs";
        const state = "cluster-state/dev.state.yaml";
        const saved = () => existsSync(state) && readFileSync(state, "utf8").includes("VPC");
        const setup = () => void setInterval(() => { if (saved()) ${stray}; }, 20);
        export default { api: 1, name: "stray", setup };`,
    });
    const { stderr } = await box.fails(["reconcile"]);
    assert.equal(stderr.match(/left an error unhandled: boom/g)?.length, 1, stderr);
    assert.deepEqual((await box.state("dev")).owedHooks, ["onCreate", "afterCreate"]);
  });
}

Deno.test("a run under nohup outlives a hangup", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("dev");
  await cloud.inject("create", "kill -s HUP $PPID");
  await box.run("nohup", [fromRunner("HYVE_BIN"), "reconcile"]);
});
