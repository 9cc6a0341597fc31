import assert from "node:assert/strict";
import { join } from "node:path";
import { findChart } from "../../plugins/kinds/helm/chart.ts";
import { parseYaml } from "../../src/input/manifests.ts";
import type { Reader } from "../../src/plugin/mod.ts";
import {
  eventually,
  freePort,
  needs,
  type Sandbox,
  sandbox,
  unique,
  widgetCrd,
} from "../support/mod.ts";
import {
  assertSettled,
  declare,
  helmTest,
  recordCommands,
  revisions,
  SETTINGS,
  settings,
  writeChart,
} from "./charts.ts";
import { httpRepository, pack } from "./chart_repository.ts";

async function startRegistry(box: Sandbox): Promise<string> {
  const addr = `127.0.0.1:${freePort()}`;
  const storage = { filesystem: { rootdirectory: join(box.root, "registry") } };
  await box.write({ "../registry.yaml": { version: "0.1", http: { addr }, storage } });
  box.start("docker-registry", ["serve", "../registry.yaml"]);
  await eventually(async () => await (await fetch(`http://${addr}/v2/`)).json());
  return `oci://${addr}/charts`;
}

helmTest("a chart is fetched once a run, and an exact version only once", async (box) => {
  await using repository = httpRepository(box);
  await repository.publish("1.0.0");
  const declareBoth = (more: object): Promise<void> => {
    const helm = { chart: "web", repo: repository.url, ...more };
    return box.cluster("dev", { resources: [{ name: "app", helm }, { name: "twin", helm }] });
  };
  await declareBoth({ version: "1.0.0" });
  await box.ok(["reconcile"]);
  assert.deepEqual(repository.requests.splice(0), ["/index.yaml", "/web-1.0.0.tgz"]);

  await declareBoth({ version: "1.0.0", values: { colour: "red" } });
  await box.ok(["reconcile"]);
  await box.remove(box.hyveHome);
  const commands = await recordCommands(box, "helm");
  await assertSettled(box);
  assert.deepEqual([repository.requests, await commands()], [[], ""]);

  await declareBoth({ version: "^1.0.0", values: { colour: "red" } });
  await assertSettled(box);
  assert.deepEqual(repository.requests.splice(0), ["/index.yaml", "/web-1.0.0.tgz"]);
});

Deno.test("files of the cache that were cut short are made again", async () => {
  await using box = await sandbox();
  await using repository = httpRepository(box);
  await writeChart(box, "../web/charts/sub", {
    "crds/a.yaml": widgetCrd(`${unique()}.example.com`),
  });
  await repository.publish("1.0.0", { dependencies: [{ name: "sub", version: "1.0.0" }] });
  await declare(box, { chart: "web", repo: repository.url, version: "1.0.0" });
  await box.ok(["reconcile"]);

  const cached = Object.keys(await box.snapshot(box.hyveHome))
    .filter((file) => /kinds\/helm\/(charts|crds)\/./.test(file));
  assert.equal(cached.length, 2);
  for (const file of cached) await Deno.truncate(join(box.hyveHome, file), 40);
  await assertSettled(box);
});

helmTest("a range, or no version, follows new releases with one upgrade each", async (box) => {
  await using repository = httpRepository(box);
  await repository.publish("1.0.0");
  await declare(box, { chart: "web", repo: repository.url });
  await box.ok(["reconcile"]);
  await repository.publish("1.1.0");
  await repository.publish("2.0.0");
  await box.ok(["reconcile"]);
  await assertSettled(box);
  assert.equal((await settings(box)).version, "2.0.0");

  await declare(box, { chart: "web", repo: repository.url, version: "1.x" });
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).version, "1.1.0");
  assert.equal((await revisions(box)).length, 3);

  await box.remove("../site/index.yaml");
  assert.match((await box.fails(["reconcile"])).stderr, /cannot fetch chart web 1\.x.*404/s);
});

helmTest("a chart comes from an OCI registry, in either spelling", async (box) => {
  const registry = await startRegistry(box);
  for (const version of ["1.0.0", "1.2.0"]) {
    await box.run("helm", ["push", await pack(box, version), registry, "--plain-http"]);
  }
  await declare(box, { chart: `${registry}/web`, version: "1.0.0" });
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).version, "1.0.0");
  await declare(box, { chart: "web", repo: registry, version: ">=1.0.0 <2.0.0" });
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).version, "1.2.0");
  await assertSettled(box);

  const dependencies = [{ name: "web", version: "1.0.0", repository: registry }];
  await writeChart(box, "chart", {}, { dependencies });
  await declare(box);
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).version, "1.0.0");
}, needs("docker-registry"));

helmTest(
  "a local chart's dependencies are fetched without touching the repository",
  async (box) => {
    await using repository = httpRepository(box);
    await repository.publish("1.0.0");
    await box.run("helm", ["repo", "add", "team", repository.url]);
    const web = { name: "web", version: ">=1.0.0-0", repository: "@team" };
    const local = (name: string, path: string) => ({
      dependencies: [{ name, version: "1.0.0", repository: `file://${path}` }],
    });
    const dependencies = [web, ...local("library", "../library").dependencies];
    await writeChart(box, "charts/app", {}, { dependencies });
    const named = (name: string): string => SETTINGS.replace("{{ .Release.Name }}", name);
    await writeChart(box, "charts/library", {
      "templates/a.yaml": named("library"),
      "templates/draft-1.yaml": named("draft"),
      ".helmignore": "draft-?.yaml\n",
    });
    await writeChart(box, "charts/app/charts/unpacked", {
      "templates/a.yaml": named(`{{ include "names.one" . }}`),
    }, local("names", "../../../names"));
    const helper = `{{ define "names.one" }}from-names{{ end }}`;
    await writeChart(box, "charts/names", { "templates/_a.tpl": helper }, { type: "library" });
    await box.run("sh", ["-c", "helm dependency update charts/app && rm charts/app/charts/*.tgz"]);
    await repository.publish("1.1.0");
    await declare(box, { chart: "charts/app", values: { "web.colour": "red" } });

    const files = await box.snapshot();
    await box.ok(["reconcile", "--dry-run"]);
    assert.deepEqual(await box.snapshot(), files);
    const charts = await box.snapshot("charts");
    await box.ok(["reconcile"]);
    assert.deepEqual(await box.snapshot("charts"), charts);
    assert.deepEqual(await settings(box), { colour: "red", version: "1.0.0" });
    assert.ok(await settings(box, "from-names"));
    await assert.rejects(settings(box, "draft"), /404/);

    await box.write({ "charts/library/values.yaml": { colour: "green" } });
    await box.ok(["reconcile"]);
    assert.equal((await settings(box, "library")).colour, "green");
    const commands = await recordCommands(box, "helm");
    await box.remove(box.hyveHome);
    await assertSettled(box);
    assert.equal(await commands(), "");

    const newer = [{ ...web, version: "^1.1.0" }, dependencies[1]];
    await writeChart(box, "charts/app", {}, { dependencies: newer });
    assert.match((await box.fails(["reconcile"])).stderr, /Chart\.lock\) is out of sync/);
    await box.remove("charts/app/Chart.lock");
    await box.ok(["reconcile"]);
    assert.equal((await settings(box)).version, "1.1.0");
  },
);

helmTest(
  "a chart comes from a repository added to Helm, with its password, or a file",
  async (box) => {
    await using repository = httpRepository(box, "ann:open-sesame");
    await repository.publish("1.0.0");
    const login = ["--username=ann", "--password-stdin"];
    await box.run("helm", ["repo", "add", "team", repository.url, ...login], {
      stdin: "open-sesame",
    });
    await repository.publish("1.1.0");
    await box.run("helm", ["repo", "index", "../site", `--url=${repository.url}`]);
    await Deno.copyFile(await pack(box, "3.0.0"), box.path("web.tgz"));
    const forms = [
      ["1.1.0", { chart: "team/web" }],
      ["1.0.0", { chart: "web", repo: repository.url, version: "1.0.0" }],
      ["1.1.0", { chart: `${repository.url}/web-1.1.0.tgz` }],
      ["3.0.0", { chart: "./web.tgz" }],
    ] as const;
    for (const [version, helm] of forms) {
      await declare(box, helm);
      await box.ok(["reconcile"]);
      assert.equal((await settings(box)).version, version);
    }
  },
);

helmTest(
  "another build of a version is refused, and a repository's new URL is followed",
  async (box) => {
    await using first = httpRepository(box);
    await first.publish("1.0.0+one");
    await box.run("helm", ["repo", "add", "team", first.url]);
    await declare(box, { chart: "team/web", version: "1.0.0+two" });
    assert.match((await box.fails(["reconcile"])).stderr, /cannot fetch chart web 1\.0\.0\+two/);
    await declare(box, { chart: "team/web", version: "1.0.0" });
    await box.ok(["reconcile"]);
    assert.deepEqual(await settings(box), { colour: "grey", version: "1.0.0+one" });

    await using second = httpRepository(box);
    await box.write({ "../web/values.yaml": { colour: "blue" } });
    await second.publish("1.0.0+one");
    await box.run("helm", ["repo", "add", "team", second.url, "--force-update"]);
    await box.ok(["reconcile"]);
    assert.equal((await settings(box)).colour, "blue");
    const commands = await recordCommands(box, "helm");
    await assertSettled(box);
    assert.equal(await commands(), "");
  },
);

Deno.test("a version that is published again has another archive digest", async () => {
  await using box = await sandbox();
  await using repository = httpRepository(box);
  const web = { name: "web", version: "1.0.0", repository: repository.url };
  const library = { name: "library", version: "1.0.0", repository: "file://../library" };
  await writeChart(box, "chart", {}, { dependencies: [web, library] });
  await writeChart(box, "library");
  const temporaryDirectory = (): Promise<string> => Deno.makeTempDir({ dir: box.tmp });
  const withEmptyCache = async (): Promise<string[][]> => {
    const ctx: Partial<Reader> = {
      cacheDirectory: await temporaryDirectory(),
      temporaryDirectory,
      directory: (source) => Promise.resolve(box.path(source)),
      run: ([program, ...args], options) => box.start(program!, args, options).result,
      once: (_key, work) => work(),
      variable: (name) => box.env[name],
      parseYaml,
      conceal(): void {},
      progress(): void {},
    };
    const specs = [{ chart: "web", repo: repository.url, version: "1.0.0" }, { chart: "./chart" }];
    const charts = await Promise.all(specs.map((spec) => findChart(spec, ctx as Reader)));
    return await Promise.all(charts.map(async (it) => [it.digest, await it.archiveDigest()]));
  };
  await repository.publish("1.0.0");
  const before = await withEmptyCache();
  assert.deepEqual(await withEmptyCache(), before);
  await repository.publish("1.0.0", { description: "again" });
  for (const [at, [digest, archive]] of (await withEmptyCache()).entries()) {
    assert.equal(digest, before[at]![0]);
    assert.notEqual(archive, before[at]![1]);
  }
});
