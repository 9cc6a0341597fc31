import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { configMap, type Sandbox, sandbox, unique } from "../support/mod.ts";
import { assertSettled, core, settings } from "./charts.ts";

const SECRET = `apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {url: "postgres://app:\${PASSWORD}@db"}
`;

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

async function storedHash(box: Sandbox, entry: string): Promise<string> {
  return (await box.state("dev")).appliedResources[entry].sourceSHA256;
}

Deno.test("a manifest's variables come from its values, the params, then the environment", async () => {
  const env = { A: "env", HYVE_PARAM_SIZE: "env", HYVE_PARAM_ZONE: "env", OWN: "env" };
  await using box = await sandbox({ env });
  const text = (...values: string[]): string =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {all: "${values.join(" ")}"}\n`;
  const written = ["${A}", "${HYVE_PARAM_SIZE}", "${HYVE_PARAM_ZONE}", "${OWN}", "$${A}", "$A"];
  await box.write({ "app.yaml": text(...written), "script.yaml": configMap("sh", { a: "${X}" }) });
  await box.cluster("dev", {
    params: { size: "param", zone: "param" },
    resources: [
      { name: "app", source: "./app.yaml", values: { A: "own", HYVE_PARAM_SIZE: "own" } },
      { name: "plain", source: "./script.yaml" },
      { name: "empty", source: "./script.yaml", values: {} },
    ],
  });
  await box.ok(["reconcile"]);
  assert.equal((await settings(box)).all, "own own param env ${A} $A");
  assert.equal((await settings(box, "sh")).a, "${X}");
  assert.equal(await storedHash(box, "app"), sha256(text("own own param env ${A} $A")));

  await box.write({ "app.yaml": `# \${ONE}\n${text("${TWO}", "${constructor}")}` });
  assert.match((await box.fails(["reconcile"])).stderr, /ONE.*TWO.*constructor/);
});

Deno.test("a manifest with a Secret is hashed before substitution, yet follows a change", async () => {
  await using box = await sandbox({ env: { PASSWORD: "first-password" } });
  await box.write({ "login.yaml": SECRET });
  const resources = [{ name: "login", source: "./login.yaml", values: { UNUSED: "1" } }];
  await box.cluster("dev", { resources });
  await box.ok(["reconcile"]);
  await box.ok(["reconcile"], { env: { PASSWORD: "second-password" } });
  const { data } = await box.api("GET", core(box, "secrets", "login"));
  assert.equal(atob(data.url), "postgres://app:second-password@db");
  assert.equal(await storedHash(box, "login"), sha256(SECRET));
});

Deno.test("a secret entry follows its variables and keys, and stores nothing of them", async () => {
  await using box = await sandbox({ env: { TOKEN: "first-token", PASS: "pä\nss", EMPTY: "" } });
  const namespace = unique();
  const declare = (keys: unknown[]): Promise<void> =>
    box.cluster("dev", {
      resources: [{
        name: "app",
        namespace: box.namespace,
        secret: { namespace, type: "example.com/token", keys },
      }],
    });
  const live = () => box.api("GET", `/api/v1/namespaces/${namespace}/secrets/app`);
  await declare(["TOKEN", { env: "PASS", key: "password" }, "EMPTY"]);
  assert.match(
    (await box.ok(["reconcile"])).stderr,
    /"namespace" has no effect.*secret\.namespace/,
  );
  const { type, data } = await live();
  assert.equal(type, "example.com/token");
  assert.deepEqual(data, { TOKEN: btoa("first-token"), password: "cMOkCnNz", EMPTY: "" });
  const hash = await storedHash(box, "app");

  box.env.TOKEN = "second-token";
  await box.ok(["reconcile"]);
  assert.equal((await live()).data.TOKEN, btoa("second-token"));
  assert.equal(await storedHash(box, "app"), hash);

  await declare(["TOKEN"]);
  assert.match((await box.ok(["reconcile"])).stdout, /config changed/);
  assert.deepEqual(Object.keys((await live()).data), ["TOKEN"]);

  await declare(["ONE", "TOKEN", { env: "TWO", key: "two" }]);
  assert.match((await box.fails(["reconcile"])).stderr, /variables "ONE", "TWO" are not set/);
  await declare(["TOKEN", { env: "PASS", key: "TOKEN" }]);
  assert.match((await box.fails(["reconcile"])).stderr, /dev\.yaml:\d+.*"TOKEN" is listed twice/s);
});

Deno.test("a kustomization is built afresh, and a mistake in it is shown", async () => {
  await using box = await sandbox();
  const overlay = {
    resources: ["../base"],
    namePrefix: "prod-",
    secretGenerator: [{ name: "login", envs: ["login.env"] }],
    generatorOptions: { disableNameSuffixHash: true },
  };
  await box.write({
    "base/kustomization.yaml": { resources: ["app.yaml"] },
    "base/app.yaml": configMap("app", { colour: "red" }),
    "prod/kustomization.yaml": overlay,
    "prod/login.env": "password=first-password\n",
  });
  await box.cluster("dev", { resources: [{ name: "app", kustomize: { path: "./prod" } }] });
  await box.ok(["reconcile"]);
  const hash = await storedHash(box, "app");
  await box.write({ "prod/login.env": "password=second-password\n" });
  await box.ok(["reconcile"]);
  const { data } = await box.api("GET", core(box, "secrets", "prod-login"));
  assert.deepEqual([atob(data.password), await storedHash(box, "app")], ["second-password", hash]);

  await box.write({ "base/app.yaml": configMap("app", { colour: "blue" }) });
  assert.match((await box.ok(["reconcile"])).stdout, /config changed/);
  assert.equal((await settings(box, "prod-app")).colour, "blue");
  await assertSettled(box);

  await box.remove("base/app.yaml");
  assert.match((await box.fails(["reconcile"])).stderr, /cannot build \.\/prod.*app\.yaml/s);
});
