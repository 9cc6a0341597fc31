import assert from "node:assert/strict";
import { configMap, fakeCloud, type Json, type Sandbox, sandbox } from "../support/mod.ts";

function profile(box: Sandbox, name: string, spec: Json): Promise<void> {
  return box.write({ [`profiles/${name}.yaml`]: { kind: "Profile", metadata: { name }, spec } });
}

const CHART = {
  "chart/Chart.yaml": { apiVersion: "v2", name: "app", version: "1.0.0" },
  "chart/templates/app.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {values: {{ toJson .Values | quote }}}
`,
};
const offline = { driver: { source: "plugin:kubeconfig" } };

Deno.test("entries move into a profile with no write, and no mistake there prunes them", async () => {
  await using box = await sandbox();
  await box.write({
    ...CHART,
    "hyve.yaml": { reconcile: { strictResourceDelete: true } },
    "web.yaml": configMap("web", { owner: "${OWNER}" }),
  });
  const entries = (OWNER: string, replicas: Json): Json[] => [
    { name: "web", source: "./web.yaml", values: { OWNER } },
    { name: "app", helm: { chart: "./chart", values: { replicas, deep: { replicas } } } },
  ];
  await box.cluster("dev", { resources: entries("team dev", 3) });
  await box.ok(["reconcile"]);
  assert.equal((await box.state("dev")).version, 1);

  const resources = entries("${vars.owner}", "${vars.replicas}");
  const vars = { owner: "team dev", replicas: 3 };
  await profile(box, "base", { vars, resources });
  await box.cluster("dev", { profiles: ["base"] });
  const writes = await box.writesDuring(async () => {
    assert.match((await box.ok(["reconcile"])).output, /0 resource\(s\) applied, 2 unchanged/);
    await profile(box, "base", { vars, addons: resources });
    assert.match(
      (await box.fails(["reconcile"])).stderr,
      /profiles\/base.yaml:\d+:\d+: Unknown key/,
    );
    await box.remove("profiles");
    assert.match((await box.fails(["reconcile"])).stderr, /No profile is named "base"/);
  });
  assert.deepEqual(writes, []);
  assert.equal((await box.state("dev")).version, 2);

  // The cluster leaves one entry out, and the profile removes the other.
  await profile(box, "base", {
    vars,
    resources: [resources[0], { ...resources[1], delete: true }],
  });
  await box.cluster("dev", { profiles: ["base"], resources: [{ name: "web", delete: true }] });
  const written = async () => [await box.snapshot("clusters"), await box.snapshot("profiles")];
  const before = await written();
  await box.ok(["reconcile"]);
  assert.deepEqual([await box.get("configmap", "web"), await box.get("configmap", "app")], [
    null,
    null,
  ]);
  assert.deepEqual((await box.state("dev")).appliedResources, {});
  // Someone's own object of that name is no concern of an entry that is left out.
  await box.kubectl(["create", "configmap", "web"]);
  assert.doesNotMatch((await box.ok(["reconcile", "--detailed-exitcode"])).output, /\b(web|app)\b/);
  assert.deepEqual(await written(), before);
});

Deno.test("outputs and labels reach manifests, charts and plugins as data", async () => {
  await using box = await sandbox({ env: { PASSWORD: "hunter2-hunter2" } });
  const cloud = await fakeCloud(box);
  const odd = '{a,b}: "${PASSWORD}" #\n---\nkind: $${x}';
  await cloud.inject("create", "echo 'HYVE_ROLE={arn:${PASSWORD},b}'; echo HYVE_TOKEN=open-sesame");
  await box.write({
    ...CHART,
    "hyve.yaml": { plugins: ["./facts.js"] },
    "facts.js": `export default { api: 1, name: "facts", setup: ({ z, objectKind }) => objectKind({
      key: "facts", schema: z.string(), render: (spec, { cluster: { labels, outputs } }) => [{
        apiVersion: "v1", kind: "ConfigMap", metadata: { name: "facts" },
        data: { spec, tier: labels.tier, outputs: Object.keys(outputs).sort().join() } }] }) };`,
    "web.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  odd: ${ODD}\n",
  });
  const values = { role: "${outputs.HYVE_ROLE}", deep: { odd: "${labels.odd}", n: "${vars.n}" } };
  await profile(box, "base", {
    resources: [
      { name: "app", helm: { chart: "./chart", values } },
      {
        name: "web",
        source: "./web.yaml",
        values: { ODD: "${labels.odd}", T: "${outputs.HYVE_TOKEN}" },
      },
      { name: "facts", facts: "${cluster.name}" },
      { name: "login", secret: { keys: ["PASSWORD"] } },
    ],
  });
  const define = (n: number, ...resources: Json[]) =>
    cloud.cluster("dev", { profiles: ["base"], vars: { n }, resources }, {
      labels: { tier: "dev", odd, up: "../.." },
    });
  await define(1);
  const planned = (await box.ok(["reconcile", "--dry-run"])).output;
  assert.match(planned, /Resource app: Known after create/);
  assert.match(planned, /4 resource\(s\) with drift/);
  assert.match((await box.ok(["diff"])).stdout, /app[^]*Known after create/);
  assert.match((await box.ok(["render", "dev", "app"])).stdout, /role: known-after-create/);

  await box.ok(["reconcile"]);
  const role = "{arn:${PASSWORD},b}";
  const live = async (name: string) => (await box.get("configmap", name)).data;
  assert.deepEqual(JSON.parse((await live("app")).values), { role, deep: { odd, n: 1 } });
  assert.deepEqual(await live("web"), { odd });
  assert.deepEqual(await live("facts"), {
    spec: "dev",
    tier: "dev",
    outputs: "HYVE_CLUSTER_ID,HYVE_ROLE,HYVE_TOKEN",
  });

  await cloud.calls();
  const { json } = await box.ok(["render", "dev", "--json"]);
  assert.equal(json.definition.spec.resources[0].helm.values.role, role);
  assert.equal(json.definition.spec.resources[1].values.T, "***");
  const { stdout } = await box.ok(["render", "dev", "--objects"]);
  assert.deepEqual(stdout.match(/(?<=^# Entry ).*/gm), ["app", "web", "facts", "login"]);
  assert.match(stdout, /PASSWORD: "\*\*\*"/);
  assert.deepEqual(await cloud.calls(), []);

  await define(2, { name: "out", source: "./values/${labels.up}/web.yaml" });
  assert.match((await box.fails(["reconcile"])).stderr, /leave the repository/);
  assert.equal(JSON.parse((await live("app")).values).deep.n, 2);
  assert.deepEqual(await cloud.calls(), ["status dev", "auth dev"]);
});

Deno.test("a mistake in a profile is reported once, with the clusters that use it", async () => {
  await using box = await sandbox();
  for (const name of "abcde") await box.cluster(name, { ...offline, profiles: ["base"] });
  await profile(box, "base", { resources: [{ name: "web", source: "./${labels.tier}.yaml" }] });
  const once = (text: string, pattern: RegExp): void =>
    assert.equal(text.match(new RegExp(pattern, "g"))?.length, 1, text);
  const users = /profiles\/base.yaml:\d+:\d+: .* \(for clusters "a", "b", "c" and 2 more\)/;
  for (const command of ["reconcile", "diff", "validate", "reconcile e"]) {
    once((await box.fails(command.split(" "))).output, users);
  }

  once((await box.fails(["diff", "--output", "markdown"])).stdout, users);

  await profile(box, "base", { resources: [{ name: "web", source: "./missing.yaml" }] });
  await profile(box, "unused", {
    profiles: ["bsae"],
    resources: [{ name: "a", helm: { chrat: "a" } }],
  });
  await box.write({ "profiles/values.yaml": "replicas: 1\n" });
  const { output } = await box.fails(["validate"]);
  once(output, users);
  once(output, /unused.yaml.*Unknown key "chrat"/);
  once(output, /unused.yaml.*No profile is named "bsae"/);
  assert.match(output, /5 clusters, 2 profiles, .*: 3 errors/);
});

Deno.test("a template hands on its profiles, vars and changes, and render shows their origins", async () => {
  await using box = await sandbox();
  await box.write({
    "hyve.yaml": "",
    "profiles/base.yaml": `kind: Profile
metadata: {name: base}
spec:
  resources:
    - name: web
      wait: true
      helm: {chart: web, repo: "https://charts.test", version: "\${vars.version}", values: {n: 1}}
    - {name: dns, source: "./\${labels.tier}/\${params.zone}.yaml"}
`,
    "templates/small.yaml": `metadata: {name: small, labels: {tier: test}}
spec:
  driver: {source: "plugin:kubeconfig"}
  profiles: [base]
  vars: {version: 1.10}
  resources: [{name: web, wait: null}]
`,
  });
  await box.ok(["template", "validate"]);
  const create = ["cluster", "create", "dev", "--template", "small", "--no-reconcile"];
  assert.match(
    (await box.fails(create)).stderr,
    /base.yaml:8:27: \$\{params.zone\} is not defined/,
  );
  await box.ok([...create, "--set", "zone=a"]);
  assert.equal(
    (await box.ok(["render", "dev"])).stdout,
    `# With the profiles base
apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: dev
  labels:
    tier: test
spec:
  driver:
    source: plugin:kubeconfig
  params:
    zone: a
  vars:
    version: "1.10"
  resources:
    # From profiles/base.yaml, clusters/dev.yaml
    - name: web
      helm:
        chart: web
        repo: https://charts.test
        version: "1.10"
        values:
          "n": 1
    # From profiles/base.yaml
    - name: dns
      source: ./test/a.yaml
`,
  );
  assert.match((await box.fails(["render", "dev", "wbe"])).stderr, /Did you mean "web"\?/);
  assert.equal((await box.ok(["__complete", "--", "render", "dev", ""])).stdout, "web\t\ndns\t\n");
});
