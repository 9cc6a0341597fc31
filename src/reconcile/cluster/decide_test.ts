import assert from "node:assert/strict";
import { isDeleting } from "../../model/cluster.ts";
import { emptyState } from "../../model/state.ts";
import { decide, paramsDrift } from "./decide.ts";
import { recordedDefinition } from "./transitions.ts";

const recorded = { name: "dev", driver: { source: "./cloud" }, region: "r1", params: {} };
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
      [false, true].map((deleting) =>
        decide({ cluster, state: emptyState(), status, deleting, provisioned }).action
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
    ["made, then renamed with its state", made, { name: "prod" }, "refuse"],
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
      deleting: false,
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

Deno.test("a cluster is deleting from the instant it expires, unless paused", () => {
  const expiresAt = new Date(1000);
  assert.equal(isDeleting({ ...cluster, expiresAt }, new Date(999)), false);
  assert.equal(isDeleting({ ...cluster, expiresAt }, new Date(1000)), true);
  assert.equal(
    isDeleting({ ...cluster, expiresAt, delete: true, pause: true }, new Date(1000)),
    false,
  );
});
