import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { gunzipSync, gzipSync } from "node:zlib";
import {
  eventually,
  fakeCloud,
  freePort,
  type Json,
  needs,
  type Sandbox,
  sandbox,
  unique,
} from "../support/mod.ts";
import { deployment, mutatingWebhook } from "../kube/support.ts";
import {
  assertSettled,
  core,
  declare,
  finishJob,
  helmTest,
  hookJob,
  plannedChanges,
  recordCommands,
  revisions,
  SETTINGS,
  settings,
  writeChart,
} from "./charts.ts";

function hook(box: Sandbox): Promise<Json> {
  return box.api("GET", `/apis/batch/v1/namespaces/${box.namespace}/jobs/hook`);
}

helmTest("a failed install is made again with its hooks, which are not tracked", async (box) => {
  await writeChart(box, "chart", {
    "templates/settings.yaml": SETTINGS,
    "templates/hook.yaml": hookJob("pre-install"),
  });
  await declare(box, {}, { timeout: "3s" });
  assert.match((await box.fails(["reconcile"])).stderr, /helm install failed/);
  assert.deepEqual(await revisions(box), ["failed"]);
  const failed = (await hook(box)).metadata.uid;

  await declare(box);
  const retry = box.ok(["reconcile"]);
  await eventually(async () => (await hook(box)).metadata.uid !== failed);
  await finishJob(box);
  await retry;
  const { uid } = (await hook(box)).metadata;
  const { objects, receipt } = (await box.state("dev")).appliedResources.app;
  assert.deepEqual(objects.map(({ kind }: Json) => kind), ["ConfigMap"]);
  const { installedAt } = receipt;
  assert.deepEqual(receipt, { release: "app", namespace: box.namespace, installedAt });
  await assertSettled(box);
  assert.equal((await hook(box)).metadata.uid, uid);
});

helmTest("a pending revision is recovered if it is ours, and otherwise on request", async (box) => {
  await writeChart(box, "chart", {
    "templates/settings.yaml": SETTINGS,
    "templates/hook.yaml": `{{ if .Values.hang }}\n${hookJob("pre-upgrade")}{{ end }}`,
  });
  const pending = (): Promise<boolean> =>
    eventually(async () => (await revisions(box)).at(-1) === "pending-upgrade");
  await declare(box);
  await box.ok(["reconcile"]);

  await box.write({
    "../killable/helm": `#!/bin/sh\necho $$ >"$HOME/pid"\nPATH=\${PATH#*:} exec helm "$@"\n`,
  });
  await declare(box, { values: { hang: "true" } });
  const env = { PATH: `${box.path("../killable")}:${box.env.PATH}` };
  const ours = box.fails(["reconcile"], { env });
  await pending();
  Deno.kill(Number(await box.read(`${box.home}/pid`)), "SIGKILL");
  await ours;
  await declare(box, { values: { colour: "red" } });
  assert.match((await box.ok(["reconcile"])).stderr, /recovering revision 2/);
  assert.deepEqual(await revisions(box), ["superseded", "failed", "deployed"]);

  const theirs = box.start("helm", ["upgrade", "app", "./chart", "--set", "hang=true"], {
    env: { KUBECONFIG: (await box.credentials()).kubeconfig },
  });
  await pending();
  await theirs.kill("SIGKILL");
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /revision 4 has been pending-upgrade for \d+[sm].*--recover-helm/s);
  await box.ok(["reconcile", "--recover-helm"]);
  assert.deepEqual((await revisions(box)).slice(3), ["failed", "deployed"]);
  assert.equal((await settings(box)).colour, "red");
  await assertSettled(box);
});

helmTest("a failed release is retried although no object differs", async (box) => {
  await writeChart(box, "chart", {
    "templates/settings.yaml": SETTINGS,
    "templates/hook.yaml": `{{ if eq .Release.Revision 2 }}\n${hookJob("post-upgrade")}{{ end }}`,
  });
  await declare(box);
  await box.ok(["reconcile"]);
  await assert.rejects(box.helm(["upgrade", "app", "./chart", "--timeout=1s"]));
  assert.equal((await plannedChanges(box))[0].note, "revision 2 is failed");
  await box.ok(["reconcile"]);
  assert.deepEqual(await revisions(box), ["superseded", "failed", "deployed"]);
});

helmTest("a failed install stays an install, and a superseded release is upgraded", async (box) => {
  const guard =
    `{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" .Release.Namespace "key")) }}
{{ fail "the key is missing" }}{{ end }}`;
  const secret = (type: string) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "key" },
    type,
  });
  await writeChart(box, "chart", {
    "templates/a.yaml": guard,
    "templates/b.yaml": secret("kubernetes.io/tls"),
  });
  await declare(box);
  await box.fails(["reconcile"]);
  const record = (number: number): string =>
    core(box, "secrets", `sh.helm.release.v1.app.v${number}`);
  const { metadata: { labels }, type, data } = await box.api("GET", record(1));
  const store = (number: number, status: string, from: Json): Promise<Json> => {
    const release = JSON.parse(gunzipSync(Buffer.from(atob(from.release), "base64")).toString());
    const text = JSON.stringify({ ...release, version: number, info: { ...release.info, status } });
    const name = record(number).split("/").at(-1);
    return box.api("POST", core(box, "secrets", ""), {
      metadata: { name, labels: { ...labels, status, version: `${number}` } },
      type,
      data: { release: btoa(gzipSync(text).toString("base64")) },
    });
  };
  for (let number = 2; number <= 12; number++) await store(number, "failed", data);

  await box.write({ "chart/templates/b.yaml": secret("Opaque") });
  await box.ok(["reconcile"]);
  assert.deepEqual(await revisions(box), [...Array(9).fill("failed"), "deployed"]);

  const deployed = await box.api("GET", record(13));
  await box.api("DELETE", record(13));
  await store(13, "superseded", deployed.data);
  assert.match((await box.ok(["reconcile"])).stderr, /helm upgrade/);
  assert.deepEqual((await revisions(box)).slice(-2), ["superseded", "deployed"]);
});

helmTest("a workload may leave the rolling update that the server gave it", async (box) => {
  const write = (strategy?: object, updateStrategy?: object): Promise<void> =>
    writeChart(box, "chart", {
      "templates/a.yaml": deployment("web", {}, { strategy }),
      "templates/b.yaml": { ...deployment("db", {}, { updateStrategy }), kind: "StatefulSet" },
    });
  await write();
  await declare(box);
  await box.ok(["reconcile"]);
  await write({ type: "Recreate" }, { type: "OnDelete" });
  await box.ok(["reconcile"]);
  const apps = `/apis/apps/v1/namespaces/${box.namespace}`;
  assert.deepEqual((await box.api("GET", `${apps}/deployments/web`)).spec.strategy, {
    type: "Recreate",
  });
  assert.deepEqual((await box.api("GET", `${apps}/statefulsets/db`)).spec.updateStrategy, {
    type: "OnDelete",
  });
  assert.deepEqual(await revisions(box), ["superseded", "deployed"]);
});

helmTest("a release that moves to another namespace leaves an orphan", async (box) => {
  const [second, third] = [unique(), unique()];
  await writeChart(box, "chart");
  await declare(box);
  await box.ok(["reconcile"]);
  await declare(box, { namespace: second });
  for (const command of ["diff", "reconcile"]) {
    assert.match((await box.ok([command])).output, /orphan/i, command);
  }
  assert.deepEqual(await revisions(box), ["deployed"]);
  assert.deepEqual(await revisions(box, "app", second), ["deployed"]);

  await box.write({ "hyve.yaml": { reconcile: { strictResourceDelete: true } } });
  await box.ok(["reconcile"]);
  assert.deepEqual(await revisions(box), []);
  await assert.rejects(settings(box), /404/);

  await box.remove("hyve.yaml");
  await declare(box, { namespace: third });
  await box.ok(["reconcile"]);
  await box.remove("chart");
  await declare(box, { namespace: third }, { delete: true });
  await box.ok(["reconcile"]);
  assert.deepEqual(await revisions(box, "app", second), []);
  assert.deepEqual(await revisions(box, "app", third), []);
});

helmTest("the user's HELM_ variables and the entry's namespace redirect nothing", async (box) => {
  await writeChart(box, "chart");
  await declare(box, {}, { namespace: unique(), values: { colour: "red" } });
  const env = {
    KUBECONFIG: box.path("missing"),
    HELM_DRIVER: "configmap",
    HELM_KUBEAPISERVER: `https://127.0.0.1:${freePort()}`,
    HELM_KUBEASUSER: "nobody",
    HELM_KUBECONTEXT: "production",
    HELM_KUBETOKEN: "wrong",
    HELM_NAMESPACE: "elsewhere",
  };
  const { stderr } = await box.ok(["reconcile"], { env });
  assert.match(stderr, /"namespace" has no effect.*"values" has no effect/s);
  assert.deepEqual(await revisions(box), ["deployed"]);
  assert.equal((await settings(box)).colour, "grey");
  await declare(box, {}, { delete: true });
  await box.ok(["reconcile"], { env });
  assert.deepEqual(await revisions(box), []);
});

helmTest("values get the paths and types of --set, and arrive whole", async (box) => {
  const template = `apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data:
  all: {{ toJson .Values | quote }}
  printed: "{{ .Values.big }} {{ .Values.account }} {{ .Values.nested.big }} {{ kindOf .Values.big }}"
`;
  await writeChart(box, "chart", { "templates/a.yaml": template, "values.yaml": { gone: "x" } });
  const variables = { A: "x,b=y", B: "p\\q", C: '{"k":1}', D: "é\u2028\n", ID: "123456789012" };
  Object.assign(box.env, variables);
  await box.write({
    "base.yaml": "nested: {first: 1, second: 1}\nmode: 0644\nflag: from a file\n",
    "prod.yaml": "nested: {second: '${KEPT}'}\n",
  });
  const values = {
    ...{ a: "${A}", b: "${B}", c: "${C}", d: "${D}", account: "${ID}" },
    ...{ "ann.k8s\\.io/x": "1.10", "hosts[0].name": "web" },
    ...{ flag: "true", big: "1000000", list: "{a,2}", gone: "null" },
    nested: { text: "true", big: 2000000, items: ["${A}"] },
  };
  await declare(box, { values, valuesFiles: ["./base.yaml", "./prod.yaml"] });
  const commands = await recordCommands(box, "helm");
  await box.ok(["reconcile"]);

  const { all, printed } = await settings(box);
  assert.deepEqual(JSON.parse(all), {
    ...{ a: variables.A, b: variables.B, c: variables.C, d: variables.D, account: variables.ID },
    ...{ ann: { "k8s.io/x": "1.10" }, hosts: [{ name: "web" }] },
    ...{ flag: true, big: 1000000, list: ["a", 2], mode: 420 },
    nested: { first: 1, second: "${KEPT}", text: "true", big: 2000000, items: [variables.A] },
  });
  assert.equal(printed, "1000000 123456789012 2000000 int64");
  const lines = await commands();
  assert.match(lines, /helm install/);
  for (const value of Object.values(variables)) assert.ok(!lines.includes(value), value);
  await assertSettled(box);
});

Deno.test("a release that cannot be made says why, and nothing is written", async () => {
  await using box = await sandbox();
  await writeChart(box, "chart", {
    "templates/a.yaml": '{{ required "set a zone" .Values.zone }}',
  });
  await box.write({ "list.yaml": "- a\n" });
  const mistakes: [object, RegExp][] = [
    [{ values: { a: "${ONE}", b: { c: "${TWO}" } } }, /ONE.*TWO/],
    [{ values: { "a..b": "1" } }, /key "a\.\.b"/],
    [{ valuesFiles: ["./list.yaml"] }, /list\.yaml must hold a map/],
    [{ chart: "./clusters" }, /no Chart\.yaml/],
    [{ chart: "nginx" }, /set helm\.repo/],
    [{ chart: "nowhere/app" }, /no repository named "nowhere"/],
    [{}, /set a zone/],
  ];
  for (const [helm, message] of mistakes) {
    await declare(box, helm);
    assert.match((await box.fails(["reconcile"])).stderr, message);
  }
  assert.deepEqual(await box.apiWrites(), []);
});

helmTest("a dry run shows the objects of a cluster that does not exist yet", async (box) => {
  const cloud = await fakeCloud(box);
  await writeChart(box, "chart");
  await cloud.cluster("dev", { resources: [{ name: "app", helm: { chart: "chart" } }] });
  const [change] = await plannedChanges(box);
  assert.deepEqual([change.action, change.kind, change.name], ["create", "ConfigMap", "app"]);
  assert.deepEqual(await box.apiRequests(), []);
});

needs("openssl").test("a repair that does not hold is reported", async () => {
  await using box = await sandbox();
  await writeChart(box, "chart");
  await declare(box);
  await box.ok(["reconcile"]);
  const path = core(box, "configmaps", "app");
  const metadata = { labels: { hook: box.namespace } };
  await box.api("PATCH", path, { metadata, data: { colour: "pink" } });
  let isCalled = false;
  await using _webhook = await mutatingWebhook(box, ["UPDATE"], (dryRun) => {
    isCalled = true;
    return dryRun ? [] : [{ op: "replace", path: "/data/colour", value: "pink" }];
  });
  await eventually(() => box.api("PATCH", `${path}?dryRun=All`, {}).then(() => isCalled));
  assert.match(
    (await box.fails(["reconcile"])).stderr,
    /did not hold.*ConfigMap \S+\/app data\.colour.*name: app, path: \/data\/colour }]/s,
  );
});
