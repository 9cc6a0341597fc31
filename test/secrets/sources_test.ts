import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { assertSettled, writeChart } from "../kinds/charts.ts";
import { fakeCloud, sandbox } from "../support/mod.ts";
import {
  ageKey,
  assertHidden,
  encrypt,
  leftBehind,
  liveSecret,
  secretManifest,
  withSops,
} from "./support.ts";

const SHARING_PLUGIN = `export default {
  api: 1,
  name: "sharing",
  setup({ z, objectKind }) {
    objectKind({
      key: "sharing",
      schema: z.string(),
      commands: [["printenv"]],
      async render(name, ctx) {
        const { stdout } = await ctx.once(name, () => ctx.run(["printenv", name]));
        const metadata = { name: ctx.name };
        return [{ apiVersion: "v1", kind: "Secret", metadata, stringData: { it: stdout.trim() } }];
      },
    });
  },
};`;

Deno.test("each cluster gets its own variables, and each source is read once", async () => {
  await using box = await sandbox({ env: { OWN: "of-the-process" } });
  const cloud = await fakeCloud(box);
  const reads = join(box.root, "reads");
  await box.write({
    "hyve.yaml": { plugins: ["./sharing.ts"], reconcile: { strictDelete: true } },
    "sharing.ts": SHARING_PLUGIN,
    "bin/vault": `#!/bin/sh\necho "$1" >>${reads}\necho '{"OWN": "overridden", "ALL": "for-all"}'`,
    "secrets/hub.env": "OWN=only-for-hub\nHUB=hub-extra\n",
    "secrets/app.env": "OWN=only-for-app\n",
    "workflows/show.yaml": {
      metadata: { name: "show" },
      spec: { jobs: [{ name: "a", steps: [{ run: `echo "got $OWN" | tee ${box.root}/got` }] }] },
    },
  });
  const define = (name: string, spec: object = {}) =>
    cloud.cluster(name, {
      envFrom: [{ command: ["./bin/vault", "shared"] }, { file: "secrets/${cluster.name}.env" }],
      resources: [{ name, secret: { keys: ["OWN", "ALL"] } }, {
        name: `${name}-2`,
        sharing: "OWN",
      }],
      ...spec,
    });
  await define("hub");
  await define("app", { mgmtCluster: "hub", dependsOn: ["hub"] });
  await cloud.cluster("plain");
  await cloud.cluster("paused", { pause: true, envFrom: [{ command: ["./bin/vault", "paused"] }] });
  await cloud.inject("create", `echo "using $OWN" >&2`);

  const { output } = await box.ok(["reconcile"]);
  assertHidden(output + await leftBehind(box), "only-for-hub", "only-for-app", "for-all");
  assert.equal(await box.read(reads), "shared\n");
  for (const name of ["hub", "app"]) {
    assert.deepEqual(await liveSecret(box, name), { OWN: `only-for-${name}`, ALL: "for-all" });
    assert.deepEqual(await liveSecret(box, `${name}-2`), { it: `only-for-${name}` });
  }
  assert.equal((await cloud.env("create", "app")).HUB, undefined);
  assert.equal((await cloud.env("create", "plain")).ALL, undefined);
  assert.deepEqual([(await box.state("app")).version, (await box.state("plain")).version], [2, 1]);

  await box.ok(["reconcile", "plain"]);
  assert.equal(await box.read(reads), "shared\n");

  // The scripts of a cluster that another one needs get that cluster's variables.
  for (const operation of ["status", "auth"]) {
    await box.remove(`${cloud.directory}/hub.${operation}.env`);
  }
  await box.ok(["reconcile", "app"]);
  assert.equal((await cloud.env("status", "hub")).OWN, "only-for-hub");
  assert.equal((await cloud.env("auth", "hub")).OWN, "only-for-hub");
  await box.remove(`${cloud.directory}/app.auth.env`);
  await box.ok(["cluster", "auth", "app"]);
  assert.equal((await cloud.env("auth", "app")).OWN, "only-for-app");
  assert.match(
    (await box.ok(["workflow", "run", "show", "--cluster", "app"])).output,
    /got \*\*\*/,
  );
  assert.equal(await box.read(`${box.root}/got`), "got only-for-app\n");

  await box.remove("clusters/app.yaml");
  await box.ok(["reconcile"]);
  assert.equal((await cloud.env("delete", "app")).OWN, "only-for-app");
});

withSops.test("a source that fails stops its cluster before any script, and is not quoted", async () => {
  await using box = await sandbox({ env: { PW: "of-the-process" } });
  const cloud = await fakeCloud(box);
  await encrypt(box, { "foreign.yaml": "PW: hunter-two\n" });
  box.env.SOPS_AGE_KEY_FILE = await ageKey(box, "other.key");
  await encrypt(box, { "good.yaml": "PW: hunter-two\n" });
  await box.write({
    "edited.yaml": `ADDED_unencrypted: x\n${await box.read("good.yaml")}`,
    "plain.yaml": "PW: hunter-two\n",
    "say": `#!/bin/sh\nprintf "$1" | sed s/X/hunter-two/ | tee /dev/stderr\nexit $2`,
  });
  const rows: Record<string, [source: object, why: RegExp]> = {
    key: [{ sops: "./foreign.yaml" }, /file .\/foreign.yaml: sops has no key/],
    edited: [{ sops: "./edited.yaml" }, /edited.yaml: it was changed without sops/],
    plain: [{ sops: "./plain.yaml" }, /plain.yaml: SOPS has not encrypted it/],
    cipher: [{ file: "./good.yaml" }, /good.yaml: SOPS has encrypted it/],
    missing: [{ file: "./none.env" }, /none.env: no such file/],
    secret: [{ secret: "vars" }, /Secret vars: only cluster mode/],
    absent: [{ command: ["no-such-vault"] }, /no-such-vault is not on PATH/],
    fails: [{ command: ["./say", "PW=X", "3"] }, /command .\/say .*: it ended with status 3/],
    garbage: [{ command: ["./say", "<p>X</p>", "0"] }, /expected lines of NAME=value/],
    complains: [{ command: ["./say", "Error: X", "0"] }, /printed an error/],
    silent: [{ command: ["./say", "", "0"] }, /printed no variables/],
    bytes: [{ command: ["printf", "PW=\\377"] }, /not valid UTF-8/],
  };
  for (const [name, [source]] of Object.entries(rows)) {
    await cloud.cluster(name, { envFrom: [source] });
  }
  await cloud.cluster("good", { envFrom: [{ sops: "./good.yaml" }] });
  const { events, output } = await box.fails(["reconcile", "--json"]);
  for (const [name, [, why]] of Object.entries(rows)) {
    const error = events.find(({ type, cluster }) => type === "error" && cluster === name);
    assert.match(error.message, why);
  }
  assert.deepEqual((await cloud.calls()).filter((call) => !call.endsWith(" good")), []);
  assert.equal((await cloud.env("create", "good")).PW, "hunter-two");
  // Nothing in this run has learned the value, so masking could not hide it.
  assertHidden((await box.fails(["reconcile", "fails", "garbage"])).output + output, "hunter-two");

  const noSops = { HYVE_TOOLS: box.tmp, PATH: box.bin };
  const missing = await box.fails(["reconcile", "good"], { env: noSops });
  assert.match(missing.output, /good.yaml: sops is not on PATH[^]*hyve tools install sops/);

  await box.write({ "hyve.yaml": { timeouts: { query: "1s" } } });
  await cloud.cluster("hangs", { envFrom: [{ command: ["sleep", "600"] }] });
  assert.match(
    (await box.fails(["reconcile", "hangs"])).output,
    /sleep 600: .*not finish within 1s/,
  );
});

withSops.test("encrypted manifests and values files are decrypted, and never deployed as they are", async () => {
  await using box = await sandbox();
  const template = secretManifest("chart", "stringData: {pw: {{ .Values.pw | quote }}}") +
    "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {url: 'u:{{ .Values.url }}'}";
  await writeChart(box, "chart", { "templates/all.yaml": template });
  await encrypt(box, {
    "values.yaml": "pw: in-the-values\nurl: in-a-config-map\n",
    "whole.yaml": secretManifest("whole", "stringData: {pw: in-the-manifest}"),
    "vars.env": 'FROM_DOTENV="in a #dotenv"\n',
    "vars.enc": "FROM_BINARY=in-a-blob\n",
  });
  const partly = secretManifest("partly", "stringData: {pw: in-a-part}");
  await encrypt(box, { "partly.yaml": partly }, "--encrypted-regex", "^stringData$");
  const resources = [
    { name: "chart", helm: { chart: "./chart", valuesFiles: ["./values.yaml"] } },
    { name: "whole", source: "./whole.yaml" },
    { name: "partly", source: "./partly.yaml" },
    { name: "vars", secret: { keys: ["FROM_DOTENV", "FROM_BINARY"] } },
  ];
  await box.cluster("dev", { envFrom: [{ sops: "vars.env" }, { sops: "vars.enc" }], resources });

  await box.program("sops", "exit 9");
  await box.ok(["validate"]);
  await box.remove(join(box.bin, "sops"));
  const { output } = await box.ok(["diff", "--full"]);
  assert.match(output, /Secret \S+\/whole/);
  const values = ["in-the-values", "in-a-config-map", "in-the-manifest", "in-a-part", "in-a-blob"];
  assertHidden(output + (await box.ok(["reconcile"])).output + await leftBehind(box), ...values);
  assert.deepEqual(await Promise.all(resources.map(({ name }) => liveSecret(box, name))), [
    { pw: "in-the-values" },
    { pw: "in-the-manifest" },
    { pw: "in-a-part" },
    { FROM_DOTENV: "in a #dotenv", FROM_BINARY: "in-a-blob" },
  ]);
  const digest = createHash("sha256").update(await box.read("whole.yaml")).digest("hex");
  assert.equal((await box.state("dev")).appliedResources.whole.sourceSHA256, digest);
  await assertSettled(box);

  await box.write({
    "chart/values.yaml": await box.read("values.yaml"),
    "chart/templates/all.yaml": secretManifest("chart", "stringData: {url: 'u:{{ .Values.pw }}'}"),
  });
  await box.cluster("dev", { resources: [{ name: "chart", helm: { chart: "./chart" } }] });
  assert.match(
    (await box.fails(["reconcile"])).output,
    /chart would hold a value that is still encr/,
  );
});

Deno.test("validate reads files, runs no source, and with --no-env needs no variable", async () => {
  await using box = await sandbox();
  await box.write({
    "dev.env": "KNOWN=1\n",
    "web.yaml": secretManifest("web", "stringData: {a: ${UNSET}}"),
  });
  const resources = [
    { name: "login", secret: { keys: ["KNOWN"] } },
    { name: "web", source: "./web.yaml", values: { A: "1" } },
    { name: "more", secret: { keys: ["UNSET"] } },
  ];
  await box.cluster("dev", { envFrom: [{ file: "./dev.env" }], resources });
  const { output } = await box.fails(["validate"]);
  assert.match(output, /"UNSET" is not set/);
  assert.doesNotMatch(output, /"KNOWN"/);
  await box.remove("dev.env");
  assert.match((await box.fails(["validate"])).output, /envFrom file .\/dev.env/);
  await box.ok(["validate", "--no-env"]);

  await box.cluster("dev", { envFrom: [{ command: ["touch", "ran"] }], resources });
  await box.ok(["validate"]);
  assert.ok(!box.exists("ran"));
  await box.write({ "web.yaml": secretManifest("web", "stringData: {a: ${UNSET}") });
  assert.match((await box.fails(["validate", "--no-env"])).output, /web.yaml:\d+.*Invalid YAML/);
  await box.cluster("dev", { envFrom: [{ file: "a", sops: "b" }] });
  assert.match((await box.fails(["validate", "--no-env"])).output, /exactly one of/);
});
