import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import type { Locator } from "playwright-core";
import { configMap, eventually, fakeCloud, PROJECT, sandbox } from "../support/mod.ts";
import { browse, withBrowser } from "./browser.ts";
import { serve } from "./server.ts";

const MARKUP = `<img src="x" id="injected">`;

function shows(locator: Locator, wanted: RegExp): Promise<unknown> {
  return eventually(async () => assert.match((await locator.allInnerTexts()).join("\n"), wanted));
}

withBrowser.test("the page follows a fleet live", async (t) => {
  await using box = await sandbox({ env: { PASSWORD: "correct-horse-battery" } });
  const cloud = await fakeCloud(box);
  await box.write({ "web.yaml": configMap("web", { colour: "red" }) });
  const resources = [{ name: "web", source: "./web.yaml" }, {
    name: "db",
    secret: { namespace: box.namespace, keys: ["PASSWORD"] },
  }];
  await cloud.cluster("dev", { resources });
  await cloud.cluster("idle", { pause: true });
  await cloud.inject("status", `echo '${MARKUP}' >&2`);
  const server = await serve(box);
  await using tab = await browse(box, server.url);
  const { page } = tab;
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const row = page.getByRole("row").filter({ has: button("dev") });
  const detail = page.getByRole("complementary");

  await t.step("it asks for the token, and takes a sign-in link", async () => {
    await page.getByLabel("Token").fill("a-guess");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), /does not accept/);
    await page.goto(server.signInUrl);
    await shows(row, /^\s*dev(\s+in sync){3}/);
    assert.ok(!page.url().includes(server.token));
    await page.reload();
    await shows(page.getByRole("columnheader"), /web\ndb/);
  });

  await t.step("Check shows drift with a masked diff, and Reconcile repairs it", async () => {
    await box.kubectl([
      "patch",
      "configmap",
      "web",
      "-p",
      JSON.stringify({ data: { colour: MARKUP } }),
    ]);
    await box.kubectl([
      "patch",
      "secret",
      "db",
      "-p",
      '{"stringData":{"PASSWORD":"tampered-by-hand"}}',
    ]);
    await button("Check all").click();
    await shows(row, /^\s*dev(\s+drifted){3}/);
    await row.click();
    await shows(detail, /id="injected".* → red[^]*Secret .*\/db/);
    assert.doesNotMatch(await page.content(), /correct-horse|tampered-by/);

    await button("Reconcile").click();
    await shows(row, /^\s*dev(\s+in sync){3}/);
    assert.equal((await box.get("configmap", "web")).data.colour, "red");
  });

  await t.step("logs stay text, and a past run can be read", async () => {
    await shows(page.getByRole("log"), /would apply[^]*applying/);
    await shows(page.getByRole("log"), /status: <img src="x" id="injected">/);
    assert.equal(await page.locator("#injected").count(), 0);
    await page.getByRole("button", { name: /at start/ }).click();
    await shows(page.getByRole("log"), /Finished create/);
    await button("Follow the latest").click();
    await shows(page.getByRole("log"), /live drift/);
  });

  await t.step("a file that breaks is shown, and so is its repair", async () => {
    const definition = await box.read("clusters/dev.yaml");
    await box.write({ "clusters/dev.yaml": "spec: [\n" });
    await shows(page.getByRole("alert"), /clusters\/dev\.yaml:\d+/);
    await shows(row, /failed/);
    await box.write({ "hyve.yaml": "reconcile: 7\n" });
    await shows(page.getByRole("alert"), /hyve\.yaml:1/);
    await shows(row, /not checked/);
    await box.write({ "hyve.yaml": "", "clusters/dev.yaml": definition });
    await shows(row, /^\s*dev(\s+in sync){3}/);
    await shows(page.getByRole("alert"), /^$/);
  });

  await t.step("a resource that is not ready says so, and why", async () => {
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const claim = {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name: "a" },
      spec,
    };
    await box.write({ "claim.yaml": claim });
    await cloud.cluster("dev", {
      resources: [...resources, { name: "data", source: "./claim.yaml" }],
    });
    await shows(row, /in sync\s+progressing/);
    await row.click();
    await shows(detail, /it is not bound/);
  });

  await t.step("it says when the server has gone", async () => {
    await server.process.kill();
    await shows(page.getByRole("alert"), /No answer/);
  });
  assert.deepEqual(tab.faults, []);
});

withBrowser.test("a hundred clusters can be read by keyboard, in light and dark", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  for (let at = 1; at <= 100; at++) {
    const resources = [{ name: "web", source: "./web.yaml" }, {
      name: `own-${at}`,
      source: "./own.yaml",
    }];
    await cloud.cluster(`edge-${at}`, { resources });
    await cloud.setStatus(`edge-${at}`, at === 77 ? "ON FIRE" : "UPDATING");
  }
  const server = await serve(box, ["--dry-run"]);
  await server.nthRun(1);
  await using tab = await browse(box, server.signInUrl);
  const { page } = tab;
  const names = page.getByRole("rowheader");
  const focused = page.locator(":focus");
  const press = async (...keys: string[]): Promise<void> => {
    for (const key of keys) await page.keyboard.press(key);
  };

  await shows(names, /^edge-77\nedge-1\nedge-2\n(.*\n){96}edge-100$/);
  await shows(page.getByRole("columnheader"), /^Cluster\nState\nweb\nOther resources\n/);
  assert.ok(await page.getByRole("button", { name: "Reconcile all" }).isDisabled());

  await press("/", "Tab", "End", "ArrowUp", "Enter");
  await shows(page.getByRole("complementary"), /^edge-99[^]*UPDATING/);
  await press("Tab", "Escape");
  await shows(page.getByRole("complementary"), /^$/);
  await shows(focused, /^edge-99$/);
  await press("/", ..."own-42");
  await shows(names, /^edge-42$/);

  const colours = (): Promise<number[]> =>
    page.evaluate(`["color", "backgroundColor"].map((name) =>
      Number(getComputedStyle(document.body)[name].match(/\\d+/)))`);
  const [darkText, lightPage] = await colours();
  await page.emulateMedia({ colorScheme: "dark" });
  const [lightText, darkPage] = await colours();
  assert.ok(lightPage! - darkText! > 150 && lightText! - darkPage! > 150);
  assert.deepEqual(tab.faults, []);
});

withBrowser.test("from source, the server bundles the page with its own permissions", async () => {
  await using box = await sandbox();
  await (await fakeCloud(box)).cluster("dev", { pause: true });
  const task = ["task", "--config", join(PROJECT, "deno.json"), "hyve", "serve", "--port=0"];
  const env = { PATH: `${box.env.PATH}:${dirname(Deno.execPath())}` };
  const [, url] = await box.start(Deno.execPath(), task, { env }).waitFor(/Sign in at (\S+)\n/);
  await using tab = await browse(box, url!);
  await shows(tab.page.getByRole("row"), /dev\s+skipped/);
  assert.equal(await tab.page.evaluate("getComputedStyle(document.body).margin"), "0px");
  assert.deepEqual(tab.faults, []);
});
