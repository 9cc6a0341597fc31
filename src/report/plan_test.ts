import assert from "node:assert/strict";
import { groupFindings } from "./group.ts";
import { planMarkdown } from "./markdown.ts";
import { planText } from "./plan.ts";
import { RunResult } from "./run_result.ts";
import { textLines } from "./text.ts";

const plain = (_style, text) => text;
const update = (namespace, after, path = "data.x", before = "old") => ({
  action: "update",
  kind: "ConfigMap",
  namespace,
  name: "web",
  fields: [{ path, before, after }],
});

/** Each cluster is its default namespace and the changes of its one resource. */
function runOf(clusters, versions) {
  const run = new RunResult();
  run.record({ type: "run.started", dryRun: true, clusters: Object.keys(clusters) });
  for (const [cluster, [defaultNamespace, ...changes]] of Object.entries(clusters)) {
    const drift = { resource: "web", dryRun: true, reason: "config changed", changes, versions };
    run.record({ type: "resources.started", cluster, defaultNamespace });
    run.record({ type: "resource.drifted", cluster, ...drift });
    run.record({ type: "cluster.finished", cluster, outcome: "changed" });
  }
  return run;
}

Deno.test("clusters share a group only if their changes are the same", () => {
  const table = [
    ["equal", { a: ["n", update("x", 1)], b: ["m", update("x", 1)] }, ["a b: x"]],
    ["another value", { a: ["n", update("n", 1)], b: ["n", update("n", 2)] }, ["a: n", "b: n"]],
    ["each in its default", { a: ["n", update("n", 1)], b: ["m", update("m", 1)] }, [
      "a b: <namespace>",
    ]],
    ["the same default", { a: ["n", update("n", 1)], b: ["n", update("n", 1)] }, ["a b: n"]],
    ["a default by chance", { a: ["n", update("n", 1)], b: ["m", update("n", 1)] }, ["a b: n"]],
    ["not their defaults", { a: ["d", update("n", 1)], b: ["d", update("m", 1)] }, [
      "a: n",
      "b: m",
    ]],
    ["a namespace in a value", { a: ["n", update("n", "n")], b: ["m", update("m", "m")] }, [
      "a: n",
      "b: m",
    ]],
    [
      "the largest first",
      { a: ["n", update("n", 1)], b: ["n", update("n", 2)], c: ["n", update("n", 2)] },
      ["b c: n", "a: n"],
    ],
  ];
  for (const [name, clusters, expected] of table) {
    const groups = groupFindings(runOf(clusters).clusters).map(({ clusters, findings }) =>
      `${clusters.map((it) => it.name).join(" ")}: ${findings[0].changes[0].namespace}`
    );
    assert.deepEqual(groups, expected, name);
  }
});

Deno.test("creates and version labels are folded, unless the diff is full", () => {
  const changes = [
    { ...update("n", "new"), action: "create" },
    update("n", "web-2.0.0", 'metadata.labels["helm.sh/chart"]', "web-1.0.0"),
    update("n", "2.0.0", "spec.template.metadata.labels.version", "1.0.0"),
    update("n", "2.0.0", "spec.selector.matchLabels.version", "1.0.0"),
    update("n", "other", "metadata.labels.team", "1.0.0"),
  ];
  const run = runOf({ a: ["n", ...changes] }, [{ of: "chart", live: "1.0.0", declared: "2.0.0" }]);
  assert.deepEqual(planText(run, plain).split("\n").slice(1, -3), [
    "  resource web: chart 1.0.0 → 2.0.0 (config changed)",
    "+   ConfigMap n/web",
    "~   ConfigMap n/web",
    "~     the version in its template's labels",
    "~   ConfigMap n/web",
    "~     spec.selector.matchLabels.version: 1.0.0 → 2.0.0",
    "~   ConfigMap n/web",
    "~     metadata.labels.team: 1.0.0 → other",
    "~   the version in the labels of 2 object(s)",
  ]);
  for (const text of [planText(run, plain, true), planMarkdown(run, true)]) {
    for (const { fields: [{ path }] } of changes) assert.ok(text.includes(path), path);
  }
});

Deno.test("100 equal clusters take one block, and no view cuts a deletion", () => {
  const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));
  const deletions = many(300, (at) => ({ action: "delete", kind: "Secret", name: `gone-${at}` }));
  const changes = [...many(1500, (at) => update("n", "new", `data.key-${at}`)), ...deletions];
  const run = runOf(Object.fromEntries(many(100, (at) => [`c${at}`, ["d", ...changes]])));
  const log = (type) => textLines({ type, resource: "web", cause: "prune", changes })[0].text;
  const comment = planMarkdown(run);
  for (
    const text of [planText(run, plain), comment, log("resource.removed"), log("resource.drifted")]
  ) {
    assert.equal(text.match(/Secret gone-/g).length, deletions.length);
  }
  assert.match(comment, /#### 100 clusters[^]*more lines/);
  assert.ok(comment.length < 65_536);
});
