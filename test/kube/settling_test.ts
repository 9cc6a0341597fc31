// Objects that Kubernetes fills in, converts or deletes by itself, in a manifest and in a chart.
import assert from "node:assert/strict";
import { writeChart } from "../kinds/charts.ts";
import {
  eventually,
  type Json,
  needs,
  type Sandbox,
  sandbox,
  type Tests,
  unique,
  widgetCrd,
} from "../support/mod.ts";
import {
  assertSettled,
  core,
  declare,
  deployment,
  edit,
  job,
  live,
  manifest,
  mutatingWebhook,
  planned,
} from "./support.ts";

type Declare = (objects: object[], entry?: object) => Promise<void>;

function inEveryForm(
  name: string,
  body: (box: Sandbox, declare: Declare, isChart: boolean) => Promise<void>,
  tests: Tests = Deno,
): void {
  for (const helm of [undefined, 3, 4] as const) {
    tests.test(`${helm ? `Helm ${helm}` : "A manifest"}: ${name}`, async () => {
      await using box = await sandbox({ helm });
      await body(box, async (objects, entry) => {
        if (!helm) return await declare(box, objects, entry);
        await writeChart(box, "chart", { "templates/all.yaml": manifest(...objects) });
        await box.cluster("dev", {
          resources: [{ name: "app", helm: { chart: "./chart" }, ...entry }],
        });
      }, helm !== undefined);
    });
  }
}

inEveryForm("a field that is left blank keeps what the cluster put there", async (box, declare) => {
  // As a default StorageClass does, but for this test's claim alone.
  const fill = [{ op: "add", path: "/spec/storageClassName", value: "standard" }];
  await using _webhook = await mutatingWebhook(box, ["CREATE"], () => fill);
  const claim = (round: string, blanks: object): Json =>
    core("PersistentVolumeClaim", "data", {
      metadata: { labels: { hook: box.namespace, round } },
      spec: {
        accessModes: ["ReadWriteOnce"],
        resources: { requests: { storage: "1" } },
        ...blanks,
      },
    });
  await eventually(async () => {
    const path = `/api/v1/namespaces/${box.namespace}/persistentvolumeclaims?dryRun=All`;
    assert.equal((await box.api("POST", path, claim("0", {}))).spec.storageClassName, "standard");
  });
  const web = deployment("web", {}, { replicas: null, paused: true });
  await declare([claim("1", { storageClassName: null }), web]);
  await box.ok(["reconcile"]);
  await edit(box, "Deployment", "web", { spec: { replicas: 0 } }, "autoscaler");
  await assertSettled(box);

  for (const [round, blanks] of Object.entries({ a: { storageClassName: null }, b: {} })) {
    await declare([claim(round, blanks)]);
    await box.ok(["reconcile"]);
  }
  const { metadata, spec } = await box.get("pvc", "data");
  assert.deepEqual([metadata.labels.round, spec.storageClassName], ["b", "standard"]);
}, needs("openssl"));

inEveryForm("a custom resource moves to a version with a new default", async (box, declare) => {
  const group = `${unique()}.example.com`;
  const crd = widgetCrd(group, ["size", "old"], ["v2", "v1"]);
  const v2 = crd.spec.versions[0] = structuredClone(crd.spec.versions[0]);
  v2.schema.openAPIV3Schema.properties.spec.properties.mode = { type: "string", default: "auto" };
  await box.api("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd);
  const widgets = `/apis/${group}/v2/namespaces/${box.namespace}/widgets`;
  await eventually(() => box.api("GET", widgets));
  const widget = (version: string, spec: object): Json => ({
    ...core("Widget", "w", { spec }),
    apiVersion: `${group}/${version}`,
  });
  await declare([widget("v1", { size: "S", old: "x" })]);
  await box.ok(["reconcile"]);
  await box.api("PATCH", `${widgets.replace("/v2/", "/v1/")}/w`, { status: { seen: true } });

  const apply = ["apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-"];
  const stdin = manifest(widget("v2", { size: "L" }));
  await assert.rejects(box.kubectl(apply, { stdin }), /not declared in schema/);

  await declare([widget("v2", { size: "L" })]);
  const [{ fields }] = await planned(box);
  assert.deepEqual(fields.map(({ path }: Json) => path).sort(), ["spec.old", "spec.size"]);
  assert.doesNotMatch((await box.ok(["reconcile"])).stderr, /warning/);
  assert.deepEqual((await box.api("GET", `${widgets}/w`)).spec, { size: "L", mode: "auto" });
  await assertSettled(box);
});

inEveryForm(
  "a Job that deletes itself runs once for each change",
  async (box, declare, isChart) => {
    // With no completions to make, it finishes at once and needs no node.
    const once = (image: string, spec: object = { completions: 0 }): Json =>
      job("once", image, { ttlSecondsAfterFinished: 0, ...spec });
    const settings = (colour: string): Json => core("ConfigMap", "settings", { data: { colour } });
    const gone = () => eventually(() => assert.rejects(live(box, "Job", "once"), /404/));
    const runsJob = async (): Promise<boolean> => {
      const writes = await box.writesDuring(() => box.ok(["reconcile"]));
      await gone();
      return writes.some((write) => write.includes("/jobs"));
    };
    await declare([once("app:1"), settings("red")], { wait: true });
    assert.ok(await runsJob());
    await assertSettled(box);
    await edit(box, "ConfigMap", "settings", { data: { colour: "edited" } });
    assert.ok(!await runsJob());

    // Every upgrade by Helm makes it again, and the diff says so.
    await declare([once("app:1"), settings("blue")]);
    assert.equal((await planned(box)).some(({ kind }) => kind === "Job"), isChart);
    assert.equal(await runsJob(), isChart);

    await declare([once("app:2", { activeDeadlineSeconds: 1 }), settings("blue")], { wait: true });
    assert.match((await box.fails(["reconcile"])).stderr, /Job \S+\/once \(DeadlineExceeded/);
    await gone();
    assert.partialDeepStrictEqual(await planned(box), [{ action: "create", kind: "Job" }]);
  },
);

Deno.test("a Job's run is remembered under a new entry, until its namespace is new", async () => {
  await using box = await sandbox();
  const once = job("once", "app:1", { ttlSecondsAfterFinished: 0, completions: 0 });
  await declare(box, [once], { wait: true });
  await box.ok(["reconcile"]);
  await eventually(() => assert.rejects(live(box, "Job", "once"), /404/));
  await declare(box, [once], { name: "renamed" });
  assert.deepEqual(await box.writesDuring(() => box.ok(["reconcile"])), []);
  // This is how Hyve tells that a namespace is another one.
  await box.api("DELETE", `/api/v1/namespaces/${box.namespace}/serviceaccounts/default`);
  assert.partialDeepStrictEqual(await planned(box), [{ action: "create", kind: "Job" }]);
});

Deno.test("what the state keeps of a Job does not depend on a secret's value", async () => {
  await using box = await sandbox();
  const once = job("once", "app:${TAG}", { ttlSecondsAfterFinished: 0, completions: 0 });
  once.spec.template.spec.containers[0].args = ["db://me:${DB_PASSWORD}@db", "--pin=${PIN_KEY}"];
  const hashWith = async (TAG: string, DB_PASSWORD: string, PIN_KEY: string): Promise<string> => {
    await declare(box, [once], { wait: true, values: { TAG } });
    await box.ok(["reconcile"], { env: { DB_PASSWORD, PIN_KEY } });
    await eventually(() => assert.rejects(live(box, "Job", "once"), /404/));
    const [record]: Json[] = Object.values((await box.state("dev")).appliedResources);
    await box.remove("cluster-state");
    return record.objects[0].ran.declaration;
  };
  const first = await hashWith("1", "first-password", "4711");
  assert.equal(await hashWith("1", "other-password", "x9"), first);
  assert.notEqual(await hashWith("2", "first-password", "4711"), first);
});

Deno.test("a failure from before the apply does not end a wait, and a new one does", async () => {
  await using box = await sandbox();
  const group = `${unique()}.example.com`;
  const crd = widgetCrd(group);
  crd.spec.versions[0].subresources = { status: {} };
  const objects = (size: string): object[] => [
    crd,
    { ...core("Widget", "w", { spec: { size } }), apiVersion: `${group}/v1` },
    deployment("web", {}, { progressDeadlineSeconds: 1, revisionHistoryLimit: size.length }),
  ];
  const stall = (message: string) =>
    box.api("PATCH", `/apis/${group}/v1/namespaces/${box.namespace}/widgets/w/status`, {
      status: { conditions: [{ type: "Stalled", status: "True", message }] },
    });
  await declare(box, objects("S"));
  await box.ok(["reconcile"]);
  await stall("old");
  await eventually(async () =>
    JSON.stringify(await live(box, "Deployment", "web")).includes("ProgressDeadlineExceeded")
  );

  await declare(box, objects("XL"), { wait: true });
  const run = box.spawn(["reconcile"]);
  await run.waitFor(/Waiting for .*since before this apply.* and 1 more/);
  await stall("new");
  const { code, stderr } = await run.result;
  assert.equal(code, 1);
  assert.match(stderr, /Failed: Widget \S+\/w \(new\)$/im);
});
