import assert from "node:assert/strict";
import { join } from "node:path";
import { type Json, sandbox } from "../support/mod.ts";

const template = (name: string): object => ({
  metadata: { name },
  spec: { driver: { source: "./m" } },
});

Deno.test("the root is --path, else the nearest repository, else the current context", async () => {
  await using box = await sandbox();
  await box.write({
    "a/hyve.yaml": "",
    "a/templates/t.yaml": template("in-a"),
    "b/clusters/deep/.keep": "",
    "b/templates/t.yaml": template("in-b"),
  });
  const found = async (cwd: string, ...flags: string[]): Promise<string> =>
    (await box.ok(["template", "list", "--json", ...flags], { cwd })).json[0].name;

  assert.match((await box.fails(["template", "list"])).stderr, /no current context[^]*hyve init/);
  await box.ok(["context", "create"], { cwd: "a/templates" });
  await box.ok(["context", "create", "other", "--path", "b"]);
  assert.deepEqual((await box.ok(["context", "list", "--json"])).json, [
    { name: "a", path: box.path("a"), current: true },
    { name: "other", path: box.path("b"), current: false },
  ]);
  assert.equal(await found("."), "in-a");
  assert.equal(await found("b/clusters/deep"), "in-b");
  assert.equal(await found("b", "--path", "../a"), "in-a");
  assert.match((await box.fails(["template", "list", "-p", "c"])).stderr, /no such directory/);

  await box.ok(["context", "use", "other"]);
  assert.equal((await box.ok(["context", "current"])).stdout, "other\n");
  assert.equal((await box.ok(["context", "path"])).stdout, `${box.path("b")}\n`);
  assert.match((await box.fails(["context", "use", "othr"])).stderr, /Did you mean "other"/);
  assert.match((await box.fails(["context", "create", "a"])).stderr, /already exists/);

  await box.ok(["context", "remove", "other"]);
  assert.ok(box.exists("b/templates/t.yaml"));
  assert.match((await box.fails(["context", "current"])).stderr, /no current context[^]*: a\./);
  assert.equal((await Deno.stat(join(box.hyveHome, "contexts.yaml"))).mode! & 0o777, 0o600);
});

Deno.test("contexts that are made at once are all kept", async () => {
  await using box = await sandbox();
  const names = ["a", "b", "c", "d", "e"];
  await Promise.all(names.map((name) => box.ok(["context", "create", name])));
  const { json } = await box.ok(["context", "list", "--json"]);
  assert.deepEqual(json.map(({ name }: Json) => name).sort(), names);
});
