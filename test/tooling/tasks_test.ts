import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { findProgram } from "../../src/system/programs.ts";
import { configMap, fakeCloud, PROJECT, type Sandbox, sandbox } from "../support/mod.ts";

function startTask(box: Sandbox, args: string[], env = {}) {
  const flags = ["--quiet", "--config", join(PROJECT, "deno.json")];
  const PATH = `${box.env.PATH}:${dirname(Deno.execPath())}`;
  return box.start(Deno.execPath(), ["task", ...flags, ...args], { env: { PATH, ...env } });
}

Deno.test("hyve may start a shell but no other program, library or remote code, as a task or installed", async () => {
  await using box = await sandbox();
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response("", { headers: { "content-type": "text/javascript" } }),
  );
  await box.program("other", "true");
  await box.write({
    "hyve.yaml": { plugins: ["./probe.js"] },
    "clusters/.keep": "",
    "probe.js": `
      const url = "http://127.0.0.1:${server.addr.port}/code.js";
      const actions = {
        shell: () => new Deno.Command("/bin/sh", { args: ["-c", "true"] }).output(),
        network: async () => (await fetch(url)).text(),
        program: () => new Deno.Command("other").output(),
        library: () => Deno.dlopen("./absent.so", {}),
        remoteCode: () => import(url),
      };
      const needed = {};
      for (const [name, action] of Object.entries(actions)) {
        try {
          await action();
        } catch (error) {
          needed[name] = error.message.match(/--allow-\\w+/)?.[0] ?? error.message;
        }
      }
      Deno.writeTextFileSync("needed.json", JSON.stringify(needed));
      export default { api: 1, name: "probe", setup() {} };`,
  });
  for (const start of [() => startTask(box, ["hyve", "validate"]), () => box.spawn(["validate"])]) {
    const { code, output } = await start().result;
    assert.equal(code, 0, output);
    assert.deepEqual(JSON.parse(await box.read("needed.json")), {
      program: "--allow-run",
      library: "--allow-ffi",
      remoteCode: "--allow-import",
    });
    await box.remove("needed.json");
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
