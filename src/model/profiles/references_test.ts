import assert from "node:assert/strict";
import { replaceReferences, type Scope, type Written } from "./references.ts";

const text = (text: string): Written => ({ type: "scalar", text });
const map = (values: Record<string, Written>): Written => ({
  type: "map",
  pairs: Object.entries(values).map(([text, value]) => ({ key: { text }, value })),
});

const scope: Scope = {
  cluster: { name: "prod-eu", region: "eu-west-1" },
  labels: { tier: "prod", "example.com/team": "shop", odd: "${cluster.name} $& $1" },
  params: { size: "" },
  vars: map({
    version: text("1.10"),
    zones: { type: "list" },
    node: map({ "kubernetes.io/os": text("linux") }),
  }),
};

Deno.test("references are replaced once, and other text is left alone", () => {
  const cases: [string, string][] = [
    ["${cluster.name}.${cluster.region}", "prod-eu.eu-west-1"],
    ["./values/${labels.tier}.yaml", "./values/prod.yaml"],
    ["${labels.example.com/team}", "shop"],
    ["[${params.size}]", "[]"],
    ["v${vars.version}", "v1.10"],
    ["${vars.node.kubernetes.io/os}", "linux"],
    ["${labels.odd}", "${cluster.name} $& $1"],
    ["$${vars.version} ${vars.version}", "${vars.version} 1.10"],
    ["${datasource.uid} ${HOME} $${HOME} ${vars}", "${datasource.uid} ${HOME} $${HOME} ${vars}"],
  ];
  for (const [written, expected] of cases) {
    assert.equal(replaceReferences(written, scope), expected, written);
  }
});

Deno.test("a reference that gives no text is an error", () => {
  const cases: [string, object][] = [
    ["${cluster.nmae}", { key: "nmae", choices: ["name", "region"] }],
    ["${params.constructor}", { message: "${params.constructor} is not defined" }],
    ["${vars.node.os}", { key: "os", choices: ["kubernetes.io/os"] }],
    ["${vars.version.major}", { key: "major", choices: [] }],
    ["in ${vars.zones}", { message: "${vars.zones} is a list, and text is needed here" }],
    ["${outputs.HYVE_ID}", { message: "${outputs.HYVE_ID} cannot be used here" }],
  ];
  for (const [written, error] of cases) {
    assert.throws(() => replaceReferences(written, scope), error, written);
  }
});
