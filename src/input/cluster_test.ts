import assert from "node:assert/strict";
import * as z from "zod";
import { oneLine, refusalsOf } from "../../test/input/problems.ts";
import type { Cluster } from "../model/cluster.ts";
import { parseCluster } from "./cluster.ts";

const kinds = new Map([
  ["source", { definition: { schema: z.string() } }],
  ["dns", { definition: { schema: z.object({ zone: z.string(), ttl: z.int().default(60) }) } }],
]);
const HEAD = "metadata: {name: dev}\nspec:\n  driver: {source: ./m}\n";

function read(text: string | object): Cluster & { warnings: string[] } {
  const warnings: string[] = [];
  const cluster = parseCluster(text, "c", { kinds }, (it) => warnings.push(oneLine(it)));
  return { ...cluster, warnings };
}

Deno.test("both dialects and a custom resource give the same cluster", () => {
  const older = read(`apiVersion: v1
kind: Cluster
metadata: {name: dev, region: eu}
spec:
  driver: {source: github.com/a/m, version: 1.10}
  params: {acct: 008, geo: no}
  expiresAt: ""
  resources:
  workflows: {onCreate: [seed], onDestroy: [{source: github.com/a/w, path: b.yaml}]}
`);
  const newer = read({
    apiVersion: "hyve.io/v1alpha1",
    kind: "ClusterDefinition",
    metadata: { name: "dev", namespace: "team", uid: "1", generation: 2, managedFields: [{}] },
    spec: {
      region: "eu",
      driver: { source: "github.com/a/m", version: "1.10" },
      params: { acct: "008", geo: "no" },
      workflows: {
        onCreate: [{ name: "seed" }],
        onDelete: [{ source: "github.com/a/w", path: "b.yaml" }],
      },
    },
    status: { conditions: [] },
  });
  assert.deepEqual(older, newer);
  assert.deepEqual(newer.warnings, []);
  assert.deepEqual([older.region, older.driver?.version, older.params.acct], ["eu", "1.10", "008"]);
  assert.deepEqual(older.hooks.onCreate, [{ name: "seed" }]);
});

Deno.test("inline state, a primary and an expiry are read", () => {
  assert.deepEqual(read(`${HEAD}  driverOutputs: {HYVE_ID: 007}`).inlineState, {
    driverOutputs: { HYVE_ID: "007" },
    appliedResources: {},
  });
  const host = read("metadata: {name: host}\nspec: {access: {method: primary}}");
  assert.deepEqual([host.primary, host.driver, host.warnings], [true, undefined, []]);
  for (
    const time of ["2030-01-31T18:00:00Z", "2030-01-31 19:00:00+01:00", "2030-01-31t13:00:00-0500"]
  ) {
    assert.deepEqual(read(`${HEAD}  expiresAt: ${time}`).expiresAt, new Date("2030-01-31T18:00Z"));
  }
});

Deno.test("an entry is parsed by its kind, unless it is marked for deletion", () => {
  const { resources, warnings } = read(`${HEAD}  resources:
    - {name: a, dns: {zone: 1.10}, timeout: 90s, wait: yes}
    - {name: b}
    - {name: c, delete: true, dns: {zon: []}, source: ./x, uninstalled: {}}
`);
  assert.deepEqual(resources.slice(0, 2).map(({ kind, spec }) => [kind, spec]), [
    ["dns", { zone: "1.10", ttl: 60 }],
    ["source", "resource:b"],
  ]);
  assert.deepEqual(resources.map((it) => [it.delete, it.wait, it.timeoutMs, it.location?.line]), [
    [false, true, 90_000, 5],
    [false, false, undefined, 6],
    [true, false, undefined, 7],
  ]);
  assert.deepEqual(warnings, []);
});

Deno.test("a bad definition gets one error that says where and why", () => {
  const entry = (text: string): string => `${HEAD}  resources:\n  - ${text}\n`;
  const cases: [string, RegExp][] = [
    ["# nothing", /The file is empty/],
    ["kind: Kustomization\nresources: []", /^c:1:7: Expected kind ClusterDefinition/],
    ["metadata: {name: dev}\nspec: {region: a}", /^c:2:1: spec.driver.source is required/],
    ["metadata: {name: dev}\nspec: {drvier: {source: ./m}}", /Did you mean "driver"/],
    ...["../x", "-f", "a b"].flatMap((name): [string, RegExp][] => [
      [HEAD.replace("dev", name), new RegExp(`^c:1:18: metadata.name: "${name}" is not a valid`)],
      [entry(`name: ${name}`), /^c:5:11: .* is not a valid name/],
      [entry(`{name: ${name}, delete: true}`), /is not a valid name/],
      [`${HEAD}  workflows: {onCreate: [${name}]}`, /is not a valid name/],
    ]),
    [HEAD.replace("./m", "h/a/m, version: --upload-pack=x"), /version must be .*--upload-pack=x/],
    [`${HEAD}  expiresAt: 2030-02-30T00:00:00Z`, /RFC 3339/],
    [`${HEAD}  expiresAt: 2030-01-31T18:00:00`, /with its zone/],
    [`${HEAD}  params: {a=b: c}`, /cannot be a variable's name/],
    [`${HEAD}  access: {method: Primary}`, /Did you mean "primary"/],
    [`${HEAD}  access: {metod: primary}`, /Did you mean "method"/],
    [entry("name: a\n  - name: a"), /^c:6:11: Duplicate resource name "a"/],
    [entry("{name: a, source: ./a, dns: {zone: z}}"), /has source and dns/],
    [entry("{name: a, source: }"), /has an empty source/],
    [entry("{name: a, configMap: {}}"), /unknown kind "configMap"/],
    [entry("{name: a, dns: {zone: z, tll: 1}}"), /^c:5:30: .* Did you mean "ttl"/],
    [entry("{name: a, source: ./a, delte: true}"), /Did you mean "delete"/],
    [`${HEAD}resources: [{name: a}]`, /^c:4:1: .* wrong place/],
    [`${HEAD}  workflows:\n    resources: [{name: a}]`, /^c:5:5: .* wrong place/],
    [entry("{name: a, timeout: 30}"), /expected a duration/],
    [entry("{name: a, ignore: [{path: spec.replicas}]}"), /JSON pointer/],
    [entry("{name: a}\n  -"), /^c:6:4: spec.resources\[1\].name is required/],
  ];
  for (const [text, expected] of cases) {
    const errors = refusalsOf(() => read(text)).map(oneLine);
    assert.equal(errors.length, 1, errors.join("\n"));
    assert.match(errors[0]!, expected);
  }
});

Deno.test("what has no effect is a warning, unless it is empty", () => {
  const { warnings } = read(`${HEAD}  params: {node-size: a, zone: b, ZONE: c}
  pendingWorkflows: [a]
  workflowSchedules: []
  access: {tunnel: {port: 1}, other: ""}
  workflows: {onDelete: [a], onDestroy: [b]}
`);
  assert.deepEqual(warnings.map((line) => line.split(" |")[0]), [
    'c:4:12: Param "node-size" becomes HYVE_PARAM_NODE-SIZE, which a shell cannot read',
    'c:4:35: Param "ZONE" and "zone" both become HYVE_PARAM_ZONE',
    "c:5:3: spec.pendingWorkflows has no effect",
    "c:7:12: spec.access.tunnel has no effect",
    "c:8:30: onDestroy is ignored, because onDelete is set",
  ]);
});
