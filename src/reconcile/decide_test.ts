import assert from "node:assert/strict";
import { emptyState } from "../model/state.ts";
import { decide, isUnwanted, paramsDrift } from "./decide.ts";
import { recordedDefinition } from "./record.ts";

const recorded = { driver: { source: "./cloud" }, region: "r1", params: {} };
const cluster = { ...recordedDefinition("dev", recorded), delete: false };

Deno.test("each status leads to one action, by whether the cluster is wanted and ours to make", () => {
  const table = {
    NOT_FOUND: ["create", "forget", "refuse", "unregister"],
    FAILED: ["create", "delete", "refuse", "unregister"],
    ACTIVE: ["converge", "delete", "converge", "unregister"],
    CREATING: ["wait", "wait", "wait", "wait"],
    UPDATING: ["wait", "wait", "wait", "wait"],
    DELETING: ["wait", "wait", "wait", "wait"],
  };
  for (const [status, expected] of Object.entries(table)) {
    const actions = [true, false].flatMap((provisioned) =>
      [false, true].map((unwanted) =>
        decide({ cluster, state: emptyState(), status, unwanted, provisioned }).action
      )
    );
    assert.deepEqual(actions, expected, status);
  }
});

Deno.test("NOT_FOUND at a new address is believed only if nothing was ever made at the old one", () => {
  const made = { driverOutputs: { HYVE_LAST_PARAMS_HASH: "" } };
  const table = [
    ["made, then another region", made, { region: "r2" }, "refuse"],
    ["made, then another module", made, { driver: { source: "./other" } }, "refuse"],
    [
      "made, then another version",
      made,
      { driver: { source: "./cloud", version: "v2" } },
      "create",
    ],
    ["half made", { unfinishedCreate: {} }, { region: "r2" }, "refuse"],
    ["seen being made by others", { lastStatus: "CREATING" }, { region: "r2" }, "refuse"],
    ["never begun", {}, { region: "r2" }, "create"],
  ];
  for (const [name, history, edit, action] of table) {
    const state = { ...emptyState(), cluster: recorded, lastStatus: "NOT_FOUND", ...history };
    const situation = {
      cluster: { ...cluster, ...edit },
      state,
      status: "NOT_FOUND",
      unwanted: false,
      provisioned: true,
    };
    assert.equal(decide(situation).action, action, name);
  }
});

Deno.test("an empty stored hash means no params, and an absent one a first meeting", () => {
  const drift = (params, driverOutputs) =>
    paramsDrift({ ...cluster, params }, { ...emptyState(), driverOutputs });
  assert.equal(drift({ a: "1" }, {}), "unknown");
  assert.equal(drift({}, { HYVE_LAST_PARAMS_HASH: "" }), "none");
  assert.equal(drift({ a: "1" }, { HYVE_LAST_PARAMS_HASH: "" }), "changed");
});

Deno.test("a cluster is unwanted from the instant it expires, unless paused", () => {
  const expiresAt = new Date(1000);
  assert.equal(isUnwanted({ ...cluster, expiresAt }, new Date(999)), false);
  assert.equal(isUnwanted({ ...cluster, expiresAt }, new Date(1000)), true);
  assert.equal(
    isUnwanted({ ...cluster, expiresAt, delete: true, pause: true }, new Date(1000)),
    false,
  );
});
