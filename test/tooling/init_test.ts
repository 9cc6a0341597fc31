import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { PROJECT, sandbox, withGit } from "../support/mod.ts";

withGit.test("init writes the local module as it is shipped, and schemas for an editor", async () => {
  await using box = await sandbox();
  const { json } = await box.ok(["init", "--path", "new/infra", "--json"]);
  assert.equal(json.root, box.path("new/infra"));
  const inside = (file: string): string => join("new/infra", file);

  for (const { name } of Deno.readDirSync(join(PROJECT, "plugins/modules/local"))) {
    const shipped = await box.read(join(PROJECT, "plugins/modules/local", name));
    assert.ok((await box.read(inside(`modules/local/${name}`))).endsWith(shipped), name);
  }
  const fields = {
    "hyve.yaml": "reconcile",
    "clusters/dev.yaml": "spec",
    "modules/local/module.yaml": "spec",
  };
  for (const [file, field] of Object.entries(fields)) {
    const [, pointer] = (await box.read(inside(file))).match(
      /^# yaml-language-server: \$schema=(.+)/,
    )!;
    const schema = JSON.parse(await box.read(inside(join(dirname(file), pointer!))));
    assert.ok(schema.properties[field], file);
  }
  assert.ok((await box.readYaml(inside("hyve.yaml"))).reconcile.concurrency > 1);
  assert.doesNotMatch((await box.ok(["validate"], { cwd: "new/infra" })).output, /warning:/i);

  await box.write({ [inside(".env")]: "PASSWORD=x\n" });
  await box.run("git", ["init", "--quiet"]);
  const { stdout } = await box.run("git", ["ls-files", "--others", "--exclude-standard"]);
  assert.deepEqual(stdout.trim().split("\n").sort(), json.files.map(inside).sort());
});

Deno.test("init --context reconciles as it is, whatever the context is called", async () => {
  await using box = await sandbox();
  const context = "arn:aws:eks:eu-west-1:1:cluster/no";
  const kubeconfig = await box.readYaml((await box.credentials()).kubeconfig);
  kubeconfig.contexts[0].name = kubeconfig["current-context"] = context;
  await box.write({ [join(box.home, ".kube/config")]: kubeconfig });

  await box.ok(["init", "--context", context]);
  assert.equal(box.exists("modules"), false);
  assert.doesNotMatch((await box.ok(["reconcile"])).stderr, /warning/i);
  assert.ok(await box.get("configmap", "hyve-hello"));
  assert.ok((await box.state("no")).appliedResources.hello);
});

Deno.test("init overwrites nothing", async () => {
  await using box = await sandbox();
  await box.write({
    "a/hyve.yaml": "",
    "b/clusters/prod.yaml": "mine",
    "c/manifests/hello.yaml": "mine",
    "d/modules": "a file",
  });
  const before = await box.snapshot();
  const reasons = {
    a: /already a Hyve/,
    b: /already a Hyve/,
    c: /hello\.yaml/,
    d: /modules\/local/,
  };
  for (const [cwd, reason] of Object.entries(reasons)) {
    assert.match((await box.fails(["init"], { cwd })).stderr, reason);
  }
  assert.match((await box.fails(["init", "--context", ""])).stderr, /--context is empty/);
  assert.deepEqual(await box.snapshot(), before);
});

Deno.test("init adds to a .gitignore, and finishes what an interrupted init began", async () => {
  await using box = await sandbox();
  await box.write({ ".gitignore": "dist\r\n/hyve.env" });
  await box.ok(["init"]);
  assert.equal(await box.read(".gitignore"), "dist\r\n/hyve.env\r\n.env\r\n");
  const whole = await box.snapshot();
  await box.remove("hyve.yaml");
  await box.ok(["init"]);
  assert.deepEqual(await box.snapshot(), whole);
});
