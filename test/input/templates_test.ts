import assert from "node:assert/strict";
import { sandbox } from "../support/mod.ts";

Deno.test("a template is created, listed, shown, validated and deleted", async () => {
  await using box = await sandbox();
  const workflow = { metadata: { name: "w" }, spec: { jobs: [] } };
  await box.write({
    "hyve.yaml": "",
    "m/module.yaml": "kind: Module",
    "workflows/a.yaml": workflow,
  });
  const create = ["template", "create", "small", "--driver", "./m"];
  await box.ok([
    ...create,
    ...["--driver-version", "1.10", "-r", "no", "-d", "For: tests", "--set", "a=008"],
    ...["--set", "b=x=y,z", "--before-create", "a", "--on-create", "a,b", "--after-create", "a"],
    ...["--on-delete", "a", "--on-delete", "./workflows/a.yaml", "--after-delete", "a"],
    ...["--schedule", "0 18 * * 5", "--lock-params", "--mgmt-cluster", "hub"],
  ]);

  const a = { name: "a" };
  const spec = {
    description: "For: tests",
    driver: { source: "./m", version: "1.10" },
    region: "no",
    params: { a: "008", b: "x=y,z" },
    workflows: {
      beforeCreate: [a],
      onCreate: [a, { name: "b" }],
      afterCreate: [a],
      onDelete: [a, { source: "./workflows/a.yaml" }],
      afterDelete: [a],
    },
    mgmtCluster: "hub",
    schedule: "0 18 * * 5",
    lockParams: true,
  };
  assert.deepEqual((await box.readYaml("templates/small.yaml")).spec, spec);
  await Deno.rename(box.path("templates/small.yaml"), box.path("templates/other.yml"));
  await box.write({ "templates/broken.yaml": "a: [" });

  const list = await box.ok(["template", "list"]);
  assert.match(list.stdout, /^small +\.\/m@1\.10 +no +0 18 \* \* 5 +For: tests$/m);
  assert.match(list.stderr, /templates\/broken.yaml:1/);
  const show = ["template", "show", "small"];
  assert.equal((await box.ok(show)).stdout, await box.read("templates/other.yml"));
  assert.deepEqual((await box.ok([...show, "--json"])).json.spec, spec);

  const { stderr, stdout } = await box.fails(["template", "validate", "small"]);
  assert.match(stderr, /no workflow "b"[^]*warning: .*"hub"/);
  assert.match(stdout, /1 template: 1 error, 1 warning/);

  assert.match((await box.fails(create)).stderr, /already exists, in templates\/other.yml/);
  await box.ok(["template", "delete", "small"]);
  await box.ok(["template", "delete", "broken"]);
  assert.deepEqual(await box.snapshot("templates"), {});
});

Deno.test("a template that would be invalid is not written", async () => {
  await using box = await sandbox();
  await box.write({ "hyve.yaml": "" });
  const cases: [string[], RegExp][] = [
    [["../x"], /"..\/x" is not a valid template name/],
    [["t", "--driver", "modules/m"], /neither a git source nor a local path/],
    [["t", "--schedule", "0 25 * * *"], /Cannot use the schedule/],
    [["t", "--driver-version=--upload-pack=x"], /--upload-pack=x/],
  ];
  for (const [args, expected] of cases) {
    const { stderr } = await box.fails(["template", "create", "--driver", "./m", ...args]);
    assert.match(stderr, expected);
  }
  assert.deepEqual(Object.keys(await box.snapshot()), ["hyve.yaml"]);
});

Deno.test("a template that is not found may be in a broken file, whose fault is shown", async () => {
  await using box = await sandbox();
  await box.write({ "hyve.yaml": "", "templates/other.yaml": "metadata:\n\tname: small\n" });
  const { stderr } = await box.fails(["template", "show", "small"]);
  assert.match(stderr, /No template is named "small".*templates\/other\.yaml:2:1: .*tab/s);
});
