import assert from "node:assert/strict";
import { sandbox } from "../support/mod.ts";

const PLUGIN = `const plan = { id: "i", config: 1, changes: [], receipt: { url: "u" }, apply() {} };
const applying = (apply) => () => ({ ...plan, apply });
const plans = {
  hangs: () => new Promise(() => {}),
  sleeps: applying((writer) => writer.exec(["sleep", "600"], { timeoutMs: 600_000 })),
  throws() { throw { status: 503 }; },
  splits: applying((writer) => writer.exec("echo hello")),
  maps: () => ({ ...plan, config: new Map([["a", 1]]) }),
  fetches: applying(() => new Response()),
  runs: applying((writer) => writer.exec(["echo", "made-up-password"])),
  counts: applying(() => [].push(1)),
  fills: applying(() => ({ url: "u", id: 7 })),
  talks(ctx) {
    ctx.conceal("made-up-token");
    console.log("a debugging line", { token: "made-up-token" });
    ctx.warn(new Error("made-up-token is old"));
    return plan;
  },
};
export default { api: 1, name: "sloppy", setup({ z, managedKind, objectKind }) {
  managedKind({ key: "does", schema: z.string(), plan: (how, ctx) => plans[how](ctx), remove() {} });
  objectKind({ key: "single", schema: z.string(), render: () => ({ kind: "ConfigMap" }) });
  objectKind({ key: "picky", schema: z.string().transform((text) => text.a.b), render: () => [] });
} };`;

Deno.test("a plugin that hangs or gives nonsense fails its own cluster, by name", async () => {
  await using box = await sandbox();
  await box.write({ "hyve.yaml": { plugins: ["./sloppy.js"] }, "sloppy.js": PLUGIN });
  const rows: [entry: object, error: RegExp][] = [
    [{ does: "hangs", timeout: "1s" }, /plan of plugin "sloppy" did not finish within 1s/],
    [{ does: "sleeps", timeout: "3s" }, /apply of plugin "sloppy" did not finish within 3s/],
    [{ does: "throws" }, /plugin "sloppy" failed: \{ status: 503 \}/],
    [{ does: "splits" }, /plugin "sloppy" failed: A command must be a list of strings/],
    [{ does: "maps" }, /plugin "sloppy" gave an unusable result.config/],
    [{ single: "x" }, /plugin "sloppy" did not return a list of objects/],
    [{ picky: "x" }, /schema of plugin "sloppy" failed/],
  ];
  for (const [at, [entry]] of rows.entries()) {
    await box.cluster(`c${at}`, { resources: [{ name: "r", ...entry }] });
  }
  const { events } = await box.fails(["reconcile", "--json"]);
  for (const [at, [, error]] of rows.entries()) {
    const found = events.find(({ type, cluster }) => type === "error" && cluster === `c${at}`);
    assert.match(found.message, error);
  }
});

Deno.test("what a plugin returns or prints by the way spoils neither its receipt nor the JSON", async () => {
  await using box = await sandbox();
  await box.write({ "hyve.yaml": { plugins: ["./sloppy.js"] }, "sloppy.js": PLUGIN });
  const names = ["fetches", "runs", "counts", "talks", "fills"];
  for (const name of names) await box.cluster(name, { resources: [{ name: "r", does: name }] });

  const { events, output, stderr } = await box.ok(["reconcile", "--json"]);
  assert.equal(events.at(-1).type, "run.finished");
  assert.doesNotMatch(output, /made-up-token/);
  assert.match(stderr, /a debugging line/);
  assert.match(stderr, /\*\*\* is old/);
  for (const name of names) {
    const { receipt } = (await box.state(name)).appliedResources.r;
    assert.deepEqual(receipt, name === "fills" ? { url: "u", id: 7 } : { url: "u" });
  }
});

Deno.test("a runner may be asynchronous, and if it gives no script, the file is not run", async () => {
  await using box = await sandbox();
  await box.write({
    "hyve.yaml": { plugins: ["./forms.js"] },
    "forms.js": `const text = "echo HYVE_CLUSTER_STATUS=CREATING";
      export default { api: 1, name: "forms", setup({ runner }) {
        runner({ extension: ".late", script: async () => ({ text }) });
        runner({ extension: ".bare", script: () => text });
      } };`,
  });
  for (const form of ["late", "bare"]) {
    await box.write({
      [`${form}/module.yaml`]: { kind: "Module" },
      [`${form}/status.${form}`]: "echo run by the shell >&2",
    });
    await box.cluster(form, { driver: { source: `./${form}` } });
  }
  const { output } = await box.fails(["reconcile"]);
  assert.match(output, /\[late\] Status is CREATING/);
  assert.match(output, /\[bare\] error: .*"forms" failed: A runner's script must return an object/);
  assert.doesNotMatch(output, /run by the shell/);
});
