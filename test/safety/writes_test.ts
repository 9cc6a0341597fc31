import assert from "node:assert/strict";
import { KubeClient } from "../../src/kube/client/client.ts";
import { readOnly } from "../../src/kube/client/read_only.ts";
import { core, edit, live, manifest, mutatingWebhook, pathOf } from "../kube/support.ts";
import { eventually, needs, sandbox } from "../support/mod.ts";
import { chartOf, declare, release, source } from "./support.ts";

needs("openssl").test("a write that a webhook undoes fails its entry, until it holds", async () => {
  await using box = await sandbox();
  const settings = (name: string) =>
    core("ConfigMap", name, { metadata: { labels: { hook: box.namespace } }, data: { a: "1" } });
  await box.write({ "file.yaml": manifest(settings("file")) });
  await chartOf(box, "app", settings("app"));
  await declare(box, source("file"), release("app"));
  await box.ok(["reconcile"]);

  let undone = "file";
  const patch = [{ op: "replace", path: "/data/a", value: "theirs" }];
  await using _webhook = await mutatingWebhook(
    box,
    ["UPDATE"],
    (dryRun, name) => name === undone && !dryRun ? patch : [],
  );
  for (const name of ["file", "app"]) {
    undone = name;
    await eventually(async () =>
      (await edit(box, "ConfigMap", name, { data: { a: "2" } })).data.a === "theirs"
    );
    const { stdout, stderr } = await box.fails(["reconcile"]);
    assert.match(stderr, new RegExp(`did not hold: ConfigMap \\S+/${name} data\\.a`));
    assert.doesNotMatch(stdout, /resource\(s\) applied/);
  }
  undone = "";
  await box.ok(["reconcile"]);
  assert.equal((await live(box, "ConfigMap", "app")).data.a, "1");
});

Deno.test("a plugin has no way to write while it plans, in a real run either", async () => {
  await using box = await sandbox();
  await box.write({
    "hyve.yaml": { plugins: ["./eager.js"] },
    "eager.js": `const ways = {
      apply: (ctx) => ctx.kube.apply([${JSON.stringify(core("ConfigMap", "early"))}]),
      run: (ctx) => ctx.run(["kubectl", "create", "configmap", "early"]),
    };
    export default { api: 1, name: "eager", setup({ z, managedKind }) {
      const plan = (way, ctx) => ways[way](ctx);
      managedKind({ key: "tries", schema: z.string(), commands: [["kubectl", "get"]], plan, remove() {} });
    } };`,
  });
  for (const way of ["apply", "run"]) {
    await box.cluster(way, { resources: [{ name: "r", tries: way }] });
  }
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /\[apply\] error: .*apply is not a function/);
  assert.match(stderr, /\[run\] error: .*kubectl/);
  assert.deepEqual(await box.apiWrites(), []);
});

// In-process, since no path of the program tries it.
Deno.test("the connection that plans sends reads and dry runs, and refuses all else", async () => {
  await using box = await sandbox();
  await using client = await KubeClient.open({
    kubeconfig: await box.read((await box.credentials()).kubeconfig),
    variables: JSON.parse(JSON.stringify(box.env)),
    timeoutMs: 60_000,
    signal: new AbortController().signal,
    emit(): void {},
  });
  const body = await box.api("POST", pathOf(box, "ConfigMap"), core("ConfigMap", "app"));
  const [{ request }, path] = [readOnly(client), pathOf(box, "ConfigMap", "app")];
  const query = { dryRun: "All" };
  assert.equal((await request("PUT", path, { query, body })).metadata.uid, body.metadata.uid);
  for (const method of ["POST", "PUT", "PATCH", "DELETE"]) {
    await assert.rejects(request(method, path, { body }), /read-only/);
  }
  await assert.rejects(request("DELETE", path, { query, body: {} }), /read-only/);
  assert.deepEqual(await box.apiWrites(), []);
});
