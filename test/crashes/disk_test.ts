import assert from "node:assert/strict";
import { fromRunner } from "../support/helpers.ts";
import { fakeCloud, sandbox } from "../support/mod.ts";

/** Permissions bind root only once it has given up the right to override them. */
const AS_ANYONE = Deno.uid() === 0 ? "setpriv --bounding-set=-dac_override --inh-caps=-all" : "";

/** Shell commands that run `"$@"`. The limit on size fails a write half way, as a full disk does. */
const OBSTACLES = {
  "has no room": `trap '' XFSZ; ulimit -f 2; exec "$@"`,
  "is read-only":
    `chmod a-w cluster-state; ${AS_ANYONE} "$@"; s=$?; chmod u+w cluster-state; exit $s`,
};

for (const [obstacle, script] of Object.entries(OBSTACLES)) {
  Deno.test(`no create starts or starts again while cluster-state/ ${obstacle}`, async () => {
    await using box = await sandbox();
    const cloud = await fakeCloud(box);
    await cloud.cluster("dev", { params: { ballast: "x".repeat(4096) } });
    await box.write({ "cluster-state/dev.state.yaml": "lastStatus: NOT_FOUND\n" });
    const assertRefused = async () => {
      const stored = () => box.read("cluster-state/dev.state.yaml");
      const before = await stored();
      const { code, stderr } = await box
        .start("sh", ["-c", script, "sh", fromRunner("HYVE_BIN"), "reconcile"]).result;
      assert.match(stderr, /Cannot write .*dev\.state\.yaml: (file too large|permission denied)/);
      assert.deepEqual([code, await cloud.calls()], [1, ["status dev"]]);
      assert.equal(await stored(), before);
      const files = Object.keys(await box.snapshot("cluster-state/"));
      assert.deepEqual(files.filter((name) => name !== ".dev.lock"), ["dev.state.yaml"]);
    };
    // The module's own record of its environment would be over the limit.
    await box.write({
      "modules/cloud/status.sh":
        `echo status dev >>${cloud.log}; echo HYVE_CLUSTER_STATUS=NOT_FOUND`,
    });
    await assertRefused();

    await cloud.inject("create", "echo creating >&2; exec sleep 600");
    const running = box.spawn(["reconcile"]);
    await running.waitFor("creating");
    await running.kill("SIGKILL");
    await cloud.calls();
    await cloud.inject("create", "");
    await assertRefused();
  });
}

Deno.test("a temporary directory that cannot be made is named", async () => {
  await using box = await sandbox();
  await (await fakeCloud(box)).cluster("dev", { resources: [{ name: "a", source: "./a.yaml" }] });
  const { stderr } = await box.fails(["validate"], { env: { TMPDIR: box.path("absent") } });
  assert.match(stderr, /Cannot make a temporary directory in .*absent: no such file/);
});
