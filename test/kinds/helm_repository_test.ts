import assert from "node:assert/strict";
import { join } from "node:path";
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

interface ChartRepository extends AsyncDisposable {
  url: string;
  /** The paths asked for so far. */
  requests: string[];
  publish(version: string, metadata?: object): Promise<void>;
}

/** Packages the chart `web`, and gives the archive's path. */
async function pack(box: Sandbox, version: string, metadata?: object): Promise<string> {
  await writeChart(box, "../web", undefined, { version, ...metadata });
  await box.run("helm", ["package", "../web", "--destination", "../site"]);
  return join(box.root, "site", `web-${version}.tgz`);
}

function httpRepository(box: Sandbox, credentials?: string): ChartRepository {
  const requests: string[] = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname } = new URL(request.url);
    requests.push(pathname);
    if (credentials && request.headers.get("authorization") !== `Basic ${btoa(credentials)}`) {
      return new Response(null, { status: 401 });
    }
    const file = join(box.root, "site", pathname);
    const found = box.exists(file);
    return new Response(found ? await Deno.readFile(file) : null, { status: found ? 200 : 404 });
  });
  return {
    url: `http://127.0.0.1:${server.addr.port}`,
    requests,
    async publish(version, metadata): Promise<void> {
      await pack(box, version, metadata);
      await box.run("helm", ["repo", "index", "../site"]);
    },
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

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
}, needs("docker-registry"));

helmTest(
  "a local chart's dependencies are fetched without touching the repository",
  async (box) => {
    await using repository = httpRepository(box);
    await repository.publish("1.0.0");
    await repository.publish("1.1.0");
    const web = { name: "web", version: "^1.0.0", repository: repository.url };
    const library = { name: "library", version: "1.0.0", repository: "file://../library" };
    await writeChart(box, "charts/app", {
      "Chart.lock": { dependencies: [{ ...web, version: "1.0.0" }, library] },
    }, { dependencies: [web, library] });
    const template = SETTINGS.replace("{{ .Release.Name }}", "library");
    await writeChart(box, "charts/library", { "templates/a.yaml": template });
    await declare(box, { chart: "charts/app", values: { "web.colour": "red" } });

    const files = await box.snapshot();
    await box.ok(["reconcile", "--dry-run"]);
    assert.deepEqual(await box.snapshot(), files);
    const charts = await box.snapshot("charts");
    await box.ok(["reconcile"]);
    assert.deepEqual(await box.snapshot("charts"), charts);
    assert.deepEqual(await settings(box), { colour: "red", version: "1.0.0" });

    await box.write({ "charts/library/values.yaml": { colour: "green" } });
    await box.ok(["reconcile"]);
    assert.equal((await settings(box, "library")).colour, "green");
    const commands = await recordCommands(box, "helm");
    await assertSettled(box);
    assert.equal(await commands(), "");
  },
);

Deno.test("a chart comes from a repository added to Helm, with its password, or a file", async () => {
  await using box = await sandbox();
  await using repository = httpRepository(box, "ann:open-sesame");
  await repository.publish("1.0.0");
  const login = ["--username=ann", "--password-stdin"];
  await box.run("helm", ["repo", "add", "team", repository.url, ...login], {
    stdin: "open-sesame",
  });
  await repository.publish("1.1.0");
  await Deno.copyFile(await pack(box, "3.0.0"), box.path("web.tgz"));
  const forms = {
    "1.1.0": { chart: "team/web" },
    "1.0.0": { chart: "web", repo: repository.url, version: "1.0.0" },
    "3.0.0": { chart: "./web.tgz" },
  };
  for (const [version, helm] of Object.entries(forms)) {
    await declare(box, helm);
    await box.ok(["reconcile"]);
    assert.equal((await settings(box)).version, version);
  }
});
