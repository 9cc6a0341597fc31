import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { fakeCloud, type Sandbox, sandbox } from "../support/mod.ts";
import { core, helmTest, recordCommands, writeChart } from "./charts.ts";

const CANARIES = {
  ENTRY: "canary-entry-5d41402a",
  MANIFEST: "canary-manifest-7d793037",
  CHART: "canary-chart-a0cb7698",
  /** Written into a manifest as it is. */
  LITERAL: "canary-literal-9e107d9d",
  /** Only ever in the cluster. */
  EARLIER: "canary-earlier-e4d909c2",
};

function secret(name: string, body: string): string {
  return `apiVersion: v1\nkind: Secret\nmetadata: {name: ${name}}\n${body}\n`;
}

const MANIFEST = secret("manifest", `stringData: {a: ${CANARIES.LITERAL}, b: "x:\${MANIFEST}@db"}`);
const TEMPLATE = secret("chart", `stringData: {a: "x:{{ .Values.password }}@db"}`);

/** Every file that Hyve, or a program that it started, could have written. */
async function leftBehind(box: Sandbox): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const directory of [box.path("cluster-state"), box.hyveHome, box.home, box.tmp]) {
    for (const entry of await readdir(directory, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      if (entry.isFile()) files.set(path, await box.read(path));
    }
  }
  return files;
}

function assertClean(where: string, text: string): void {
  for (const canary of Object.values(CANARIES)) {
    const digest = createHash("sha256").update(canary).digest("hex");
    for (const form of [canary, btoa(canary).slice(0, -4), btoa(`x:${canary}@db`), digest]) {
      assert.ok(!text.includes(form), `${where} holds ${canary} as ${form}:\n${text}`);
    }
  }
}

helmTest("no secret reaches output, a command line or a file, even in errors", async (box) => {
  const { LITERAL: _, EARLIER, ...variables } = CANARIES;
  Object.assign(box.env, variables);
  const entries = {
    entry: { name: "entry", secret: { keys: [{ env: "ENTRY", key: "a" }] } },
    manifest: { name: "manifest", source: "./secret.yaml", values: { UNUSED: "1" } },
    chart: { name: "chart", helm: { chart: "./chart", values: { password: "${CHART}" } } },
  };
  await box.write({ "secret.yaml": MANIFEST });
  await writeChart(box, "chart", { "templates/secret.yaml": TEMPLATE });
  await box.cluster("dev", { resources: Object.values(entries) });
  // A client-side apply copies the value into an annotation.
  for (const name of ["entry", "manifest"]) {
    await box.kubectl(["apply", "-f", "-"], { stdin: secret(name, `stringData: {a: ${EARLIER}}`) });
  }
  const commands = await recordCommands(box, "helm", "kubectl");
  const run = async (code: number, ...args: string[]): Promise<string> => {
    const result = await box.hyve(args);
    assert.equal(result.code, code, result.output);
    assertClean(`hyve ${args.join(" ")}`, result.output);
    return result.output;
  };

  assert.match(await run(0, "diff"), /Secret \S+\/entry.*Secret \S+\/manifest.*Secret \S+\/chart/s);
  await run(0, "reconcile", "--json");
  for (const name of Object.keys(entries)) {
    await box.api("PATCH", core(box, "secrets", name), { data: { a: btoa(EARLIER) } });
  }
  await run(0, "diff", "--output", "markdown");
  await run(0, "reconcile", "--json");
  await run(0, "cluster", "resources", "dev", "--json");

  const manifestMistakes = [
    secret("manifest", "data: {a: ${MANIFEST}}"),
    secret("manifest", "stringData: {a: [${MANIFEST}]}"),
    secret("manifest", "stringData: ${MANIFEST}"),
    secret("manifest", 'stringData: {a: "${MANIFEST}" broken'),
    secret("manifest", `stringData:\n  a: ${CANARIES.LITERAL}: broken`),
    secret("manifest", `stringData: {a: "\${MANIFEST}"}\ntype: \${MANIFEST}`),
  ];
  for (const text of manifestMistakes) {
    await box.write({ "secret.yaml": text });
    await run(1, "reconcile");
  }
  await box.write({ "secret.yaml": MANIFEST });

  const chartMistakes = {
    '{{ fail (printf "%s is too weak" .Values.password) }}': /\*+ is too weak/,
    [secret("chart", "data: {a: {{ .Values.password }}}")]: /Secret/,
    [`${TEMPLATE}type: {{ .Values.password }}\n`]: /immutable/,
  };
  for (const [text, message] of Object.entries(chartMistakes)) {
    await box.write({ "chart/templates/secret.yaml": text });
    assert.match(await run(1, "reconcile", "--json"), message);
  }

  const retyped = { ...entries.entry, secret: { ...entries.entry.secret, type: CANARIES.ENTRY } };
  await box.cluster("dev", { resources: [retyped] });
  assert.match(await run(1, "reconcile"), /immutable/);

  const lines = await commands();
  assert.match(lines, /helm upgrade/);
  assertClean("A command line", lines);
  for (const [path, text] of await leftBehind(box)) assertClean(path, text);
});

Deno.test("a very short secret garbles neither Hyve's words nor its JSON", async () => {
  await using box = await sandbox({ env: { ONE: "1", LETTER: "e", QUOTE: '"' } });
  const resources = [{ name: "one-1", secret: { keys: ["ONE", "LETTER", "QUOTE"] } }];
  await box.cluster("dev", { resources });
  const { stdout } = await box.ok(["reconcile", "--dry-run"]);
  assert.match(stdout, /resource one-1 drift detected \(config changed/);
  assert.match(stdout, /DRY RUN: 1 resource\(s\) with drift, 0 unchanged/);
  const { events } = await box.ok(["reconcile", "--json"]);
  assert.ok(events.every(({ v }) => v === 1));
  assert.equal(events.find(({ type }) => type === "resource.applied").resource, "one-1");
});

Deno.test("a secret's variable is hidden even from scripts that run before its entry is read", async () => {
  await using box = await sandbox({ env: { ENTRY: CANARIES.ENTRY } });
  const cloud = await fakeCloud(box);
  await cloud.inject("create", `echo "using $ENTRY" >&2`);
  await cloud.cluster("first");
  await cloud.cluster("other", { resources: [{ name: "entry", secret: { keys: ["ENTRY"] } }] });
  assert.match((await box.ok(["reconcile", "first"])).stderr, /create: using \*\*\*$/m);
});
