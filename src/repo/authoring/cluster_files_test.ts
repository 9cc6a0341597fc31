import assert from "node:assert/strict";
import * as z from "zod";
import { parseCluster } from "../../input/cluster.ts";
import { Document } from "../../input/document.ts";
import { formatYaml } from "../../input/yaml/format.ts";
import { nextTime, readTemplate, type Template } from "../../input/template.ts";
import { clusterFromTemplate } from "./cluster_files.ts";

const schema = z.object({ zone: z.string(), ttl: z.int().default(60) });
const kinds = new Map([["dns", { definition: { schema } }]]);

function template(more = ""): Template {
  const text = `metadata: {name: small}
spec:
  description: Not for clusters
  driver: {source: ./m, version: 1.10}
  region: eu
  params: {A: 008, b: template, c: template}
  workflows: {onDestroy: [backup]}
  resources: [{name: web, timeout: 90s, dns: {zone: 1.10}}]
  mgmtCluster: hub
  runner: {image: tools}
  ${more}`;
  return readTemplate(new Document(text, "t"), kinds);
}

Deno.test("a cluster is its template in the newer dialect, with what describe and --set say", () => {
  const definition = clusterFromTemplate(template(), {
    name: "dev",
    region: "us",
    described: { a: "described", b: "described" },
    set: { b: "set", d: "no" },
    schedule: true,
  });
  assert.deepEqual(definition.spec, {
    driver: { source: "./m", version: "1.10" },
    region: "us",
    params: { A: "described", b: "set", c: "template", d: "no" },
    mgmtCluster: "hub",
    runner: { image: "tools" },
    workflows: { onDelete: [{ name: "backup" }] },
    resources: [{ name: "web", timeout: "90s", dns: { zone: "1.10" } }],
  });
  const cluster = parseCluster(formatYaml(definition), "c", { kinds }, () => assert.fail());
  assert.deepEqual([cluster.name, cluster.params.d], ["dev", "no"]);
});

Deno.test("lockParams refuses --set, but not what describe says", () => {
  const locked = template("lockParams: true");
  const use = { name: "dev", set: {}, described: { b: "live" }, schedule: false };
  assert.deepEqual(clusterFromTemplate(locked, use).spec.params, {
    A: "008",
    b: "live",
    c: "template",
  });
  assert.throws(() => clusterFromTemplate(locked, { ...use, set: { b: "x" } }), /lockParams/);
});

Deno.test("a schedule gives an expiry only when asked to", () => {
  const expiry = (schedule: boolean): string | undefined =>
    clusterFromTemplate(template("schedule: 0 0 1 1 *"), { name: "dev", set: {}, schedule }).spec
      .expiresAt;
  assert.deepEqual(new Date(expiry(true)!), new Date(new Date().getFullYear() + 1, 0, 1));
  assert.equal(expiry(false), undefined);
});

Deno.test("a schedule is five cron fields in local time", () => {
  const wednesdayNoon = new Date(2030, 0, 2, 12);
  const cases = {
    "0 18 * * 5": new Date(2030, 0, 4, 18),
    "0 12 * * *": new Date(2030, 0, 3, 12),
    "*/15 9-17 * * MON-FRI": new Date(2030, 0, 2, 12, 15),
    "0 0 3 * 0": new Date(2030, 0, 3),
  };
  for (const [text, time] of Object.entries(cases)) {
    assert.deepEqual(nextTime(text, wednesdayNoon), time);
  }
  for (const text of ["@daily", "0 0 18 * * 5", "61 * * * *", "0 0 30 2 *"]) {
    assert.throws(() => nextTime(text), /Cannot use the schedule/);
  }
});
