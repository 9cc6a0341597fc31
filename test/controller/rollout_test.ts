import assert from "node:assert/strict";
import { configMap } from "../support/mod.ts";
import { hubsOfThisFile } from "./hub.ts";
import { driver, fileCloud } from "./podless.ts";

const openHub = hubsOfThisFile();

Deno.test("the controller holds a later stage until the earlier one has applied its own", async () => {
  await using hub = await openHub();
  await fileCloud(hub);
  await hub.configure({ rollout: { stages: [{ selector: "tier=dev" }] } });
  const define = (tier: string) => hub.define(tier, { driver }, { labels: { tier } });
  const add = (tier: string) => hub.patch(tier, { spec: { resources: [{ name: tier }] } });
  await hub.create("Resource", "prod", { manifest: configMap("prod") });
  await Promise.all([define("dev"), define("prod")]);
  await hub.start(["--interval", "24h"]);
  await Promise.all([hub.ready("dev"), hub.ready("prod")]);

  await add("dev");
  await hub.until("dev", "ReconcileFailed");
  await add("prod");
  await hub.until("prod", "Waiting", /"dev" in stage 1 .* at resource "dev"/);
  assert.equal(await hub.box.get("configmap", "prod"), null);

  await hub.create("Resource", "dev", { manifest: configMap("dev") });
  await hub.ready("prod");
  assert.ok(await hub.box.get("configmap", "prod"));
});
