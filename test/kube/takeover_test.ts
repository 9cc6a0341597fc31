import assert from "node:assert/strict";
import { type Json, type Sandbox, sandbox } from "../support/mod.ts";
import {
  assertSettled,
  core,
  declare,
  deployment,
  edit,
  live,
  manifest,
  planned,
} from "./support.ts";

async function plannedPaths(box: Sandbox): Promise<string[]> {
  return (await planned(box))
    .flatMap(({ kind, fields = [] }) => fields.map(({ path }: Json) => `${kind} ${path}`));
}

async function keys(box: Sandbox, kind: string, name: string): Promise<string[]> {
  return Object.keys((await live(box, kind, name)).data ?? {});
}

for (const flags of [["--server-side"], []]) {
  const how = flags.length > 0 ? "a server-side" : "a client-side";
  Deno.test(`a field that came from ${how} kubectl apply leaves when it is dropped`, async () => {
    await using box = await sandbox();
    const objects = (values: Record<string, string>): object[] => [
      core("ConfigMap", "app", { data: values }),
      core("Secret", "app", { stringData: values }),
      core("Service", "app", {
        spec: { ports: Object.keys(values).map((name, index) => ({ name, port: 80 + index })) },
      }),
      deployment("app", { env: Object.entries(values).map(([name, value]) => ({ name, value })) }),
    ];
    const before = objects({ keep: "1", drop: "2" });
    await box.kubectl(["apply", ...flags, "-f", "-"], { stdin: manifest(...before) });
    await edit(box, "ConfigMap", "app", { data: { theirs: "3" } });
    await declare(box, before);
    assert.deepEqual(await plannedPaths(box), []);

    await declare(box, objects({ keep: "1" }));
    assert.deepEqual(
      (await plannedPaths(box)).filter((path) => !path.includes("ports[name=drop]")),
      [
        "ConfigMap data.drop",
        "Secret data.drop",
        "Deployment spec.template.spec.containers[name=app].env[name=drop].name",
        "Deployment spec.template.spec.containers[name=app].env[name=drop].value",
      ],
    );
    await box.ok(["reconcile"]);
    assert.deepEqual(await keys(box, "ConfigMap", "app"), ["keep", "theirs"]);
    assert.deepEqual(await keys(box, "Secret", "app"), ["keep"]);
    assert.equal((await live(box, "Service", "app")).spec.ports.length, 1);
    const [{ env }] = (await live(box, "Deployment", "app")).spec.template.spec.containers;
    assert.deepEqual(env, [{ name: "keep", value: "1" }]);
    await assertSettled(box);
  });
}

Deno.test("a field of kubectl's can be replaced by one that excludes it", async () => {
  await using box = await sandbox();
  const web = (source: object) => deployment("web", { env: [{ name: "A", ...source }] });
  await box.kubectl(["apply", "-f", "-"], { stdin: manifest(web({ value: "1" })) });
  await declare(box, [web({ valueFrom: { secretKeyRef: { name: "a", key: "a" } } })]);
  assert.match((await planned(box))[0].note, /not verified until these fields are removed/);
  await box.ok(["reconcile"]);
  await assertSettled(box);
});

Deno.test("what kubectl adds after Hyve's first apply is left alone", async () => {
  await using box = await sandbox();
  await declare(box, [core("ConfigMap", "app", { data: { a: "1", b: "2" } })]);
  await box.ok(["reconcile"]);
  const theirs = manifest(core("ConfigMap", "app", { data: { b: "2", c: "3" } }));
  await box.kubectl(["apply", "--server-side", "-f", "-"], { stdin: theirs });
  await assertSettled(box);
  await declare(box, [core("ConfigMap", "app", { data: { a: "1" } })]);
  await box.ok(["reconcile"]);
  assert.deepEqual(await keys(box, "ConfigMap", "app"), ["a", "c"]);
});

Deno.test("a dropped Secret key leaves even after a hand edit, and another's key stays", async () => {
  await using box = await sandbox({ env: { A: "first-value", B: "second-value" } });
  const declareKeys = async (...names: string[]): Promise<void> => {
    const stringData = Object.fromEntries(names.map((name) => [name, box.env[name]]));
    await box.write({ "file.yaml": manifest(core("Secret", "file", { stringData })) });
    const resources = [{ name: "entry", secret: { keys: names } }, {
      name: "file",
      source: "./file.yaml",
    }];
    await box.cluster("dev", { resources });
  };
  await declareKeys("A", "B");
  await box.ok(["reconcile"]);
  await assertSettled(box);
  for (const name of ["entry", "file"]) {
    await edit(box, "Secret", name, { stringData: { B: "edited-value", C: "their-value" } });
  }

  await declareKeys("A");
  const dropped = { path: "data.B", before: "(hidden)", manager: "kubectl-patch" };
  assert.deepEqual((await planned(box)).map(({ fields }) => fields), [[dropped], [dropped]]);
  await box.ok(["reconcile"]);
  assert.deepEqual(await keys(box, "Secret", "entry"), ["A", "C"]);
  assert.deepEqual(await keys(box, "Secret", "file"), ["A", "C"]);
  await assertSettled(box);
});

Deno.test("a hand edit that would clash with the declared fields is repaired", async () => {
  await using box = await sandbox();
  const container = {
    env: [{ name: "A", value: "1" }],
    ports: [{ name: "http", containerPort: 80 }],
    livenessProbe: { httpGet: { port: 80 } },
  };
  const web = deployment("web", container, { strategy: { type: "Recreate" } });
  web.spec.template.spec.volumes = [{ name: "data", emptyDir: {} }];
  await declare(box, [web, core("Service", "web", { spec: { ports: [{ port: 80 }] } })]);
  await box.ok(["reconcile"]);
  const specs = (): Promise<Json[]> =>
    Promise.all(["Deployment", "Service"].map(async (kind) => (await live(box, kind, "web")).spec));
  const [wanted, wantedService] = await specs();

  const theirs = { name: "metrics", containerPort: 9090, protocol: "TCP" };
  const edited = deployment("web", {
    env: [{ name: "A", valueFrom: { secretKeyRef: { name: "a", key: "a" } } }],
    ports: [{ name: "http", containerPort: 81 }, theirs],
    livenessProbe: { exec: { command: ["true"] } },
  }, { strategy: { type: "RollingUpdate" } });
  edited.spec.template.spec.volumes = [{ name: "data", configMap: { name: "a" } }];
  await edit(box, "Deployment", "web", edited, "dashboard");
  await edit(box, "Service", "web", { spec: { ports: [{ port: 81 }] } });
  assert.ok((await plannedPaths(box)).includes("Service spec.ports[0].port"));

  await box.ok(["reconcile"]);
  const [repaired, repairedService] = await specs();
  wanted.template.spec.containers[0].ports.push(theirs);
  for (const { template } of [wanted, repaired]) {
    template.spec.containers[0].ports.sort((a: Json, b: Json) => a.containerPort - b.containerPort);
  }
  assert.deepEqual([repaired, repairedService], [wanted, wantedService]);
  await assertSettled(box);
});

Deno.test("a Deployment can change from the default strategy to Recreate", async () => {
  await using box = await sandbox();
  await declare(box, [deployment("web")]);
  await box.ok(["reconcile"]);
  await declare(box, [deployment("web", {}, { strategy: { type: "Recreate" } })]);
  await box.ok(["reconcile"]);
  assert.deepEqual((await live(box, "Deployment", "web")).spec.strategy, { type: "Recreate" });
});
