import assert from "node:assert/strict";
import { assertHidden, encrypt, liveSecret, secretManifest, withSops } from "../secrets/support.ts";
import { HOME, hubsOfThisFile } from "./hub.ts";
import { driver, fileCloud } from "./podless.ts";

const openHub = hubsOfThisFile();

withSops.test("envFrom reads a Secret of the cluster's own namespace, and nothing else", async () => {
  await using hub = await openHub();
  const { box, plane } = hub;
  await fileCloud(hub);
  const org = await hub.namespace();
  const put = (namespace: string, name: string, stringData: object) =>
    plane.api("POST", `/api/v1/namespaces/${namespace}/secrets`, {
      metadata: { name },
      stringData,
    });
  await encrypt(box, { "db.yaml": secretManifest("db", "stringData: {pw: was-encrypted}") });
  const SOPS_AGE_KEY = await box.read(box.env.SOPS_AGE_KEY_FILE!);
  box.env.SOPS_AGE_KEY_FILE = undefined;
  await put(HOME, org, { SOPS_AGE_KEY });
  await put(org, "vars", { PW: "of-the-source", SOPS_AGE_KEY });
  await hub.environment(org, { PW: "of-the-namespace" });
  for (const namespace of [HOME, org]) {
    await hub.create("Resource", `${namespace}/db`, { manifest: await box.read("db.yaml") });
  }
  await hub.start(["--interval", "24h"]);

  const define = (ref: string, source: object, resources: object[] = []) =>
    hub.define(ref, { driver, envFrom: [source], resources });
  await define(`${org}/own`, { secret: "vars" }, [{ name: "login", secret: { keys: ["PW"] } }]);
  await define("home", { secret: org }, [{ name: "db" }]);
  await define(`${org}/sops`, { secret: "vars" }, [{ name: "db" }]);
  await define(`${org}/other`, { secret: org });
  await define(`${org}/file`, { file: "./vars.env" });
  await Promise.all([
    hub.ready(`${org}/own`),
    hub.ready("home"),
    hub.until(`${org}/sops`, "ReconcileFailed", /controller's namespace may use SOPS/),
    hub.until(`${org}/other`, "ReconcileFailed", /has no such Secret/),
    hub.until(`${org}/file`, "ReconcileFailed", /can only name a Secret/),
  ]);
  assert.deepEqual(await liveSecret(box, "login"), { PW: "of-the-source" });
  assert.deepEqual(await liveSecret(box, "db"), { pw: "was-encrypted" });
  assertHidden(
    hub.log + JSON.stringify(await hub.get(`${org}/own`)),
    "of-the-source",
    "was-encrypted",
  );
});
