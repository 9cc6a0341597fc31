import assert from "node:assert/strict";
import * as fc from "fast-check";
import { core, revisions, writeChart } from "../kinds/charts.ts";
import { configMap, type Json, sandbox } from "../support/mod.ts";

const COLOURS = ["red", "green", "blue"];

Deno.test("whole runs plan the same with and without the cache, whatever happened", async () => {
  await using box = await sandbox({ env: { COLOUR: "red", TOKEN: "token-red" } });
  await writeChart(box, "chart");
  await box.write({
    "plain.yaml": configMap("plain", { colour: "${COLOUR}" }),
    "link.yaml": {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "link" },
      spec: { type: "ExternalName", externalName: "example.com" },
    },
  });
  const resources = [
    { name: "plain", source: "./plain.yaml", values: { UNUSED: "" } },
    { name: "link", source: "./link.yaml" },
    { name: "app", helm: { chart: "./chart", values: { colour: "${COLOUR}" } } },
    { name: "token", secret: { keys: ["TOKEN"] } },
  ];
  await box.cluster("dev", { resources });
  await box.ok(["reconcile"]);
  box.env.COLOUR = "green"; // A second revision, so that there is one to roll back to.
  await box.ok(["reconcile"]);

  const ifPresent = (work: Promise<unknown>): Promise<unknown> =>
    work.catch((error) => assert.match(`${error}`, /: 404 /));
  const path = (name: string): string => core(box, "configmaps", name);
  const moves: Record<string, (name: string, colour: string) => unknown> = {
    edit: (name, colour) => ifPresent(box.api("PATCH", path(name), { data: { colour } })),
    editSecret: (_, colour) =>
      box.api("PATCH", core(box, "secrets", "token"), { stringData: { TOKEN: `token-${colour}` } }),
    delete: (name) => ifPresent(box.api("DELETE", path(name))),
    async recreate(name, colour) {
      const { metadata: { labels, annotations }, data } = await box.api("GET", path(name));
      await box.api("DELETE", path(name));
      const object = { metadata: { name, labels, annotations }, data: { ...data, colour } };
      await box.api("POST", core(box, "configmaps", ""), object);
    },
    status(_, reason) {
      const lastTransitionTime = "2020-01-01T00:00:00Z";
      const conditions = [{ type: "T", status: "True", reason, message: "", lastTransitionTime }];
      return box.api("PATCH", core(box, "services", "link/status"), { status: { conditions } });
    },
    async rollback(_, colour) {
      const revision = 1 + COLOURS.indexOf(colour) % (await revisions(box)).length;
      await box.helm(["rollback", "app", `${revision}`, "--force-conflicts"]);
    },
    variable: (_, colour) => box.env.COLOUR = colour,
    secretVariable: (_, colour) => box.env.TOKEN = `token-${colour}`,
  };
  const plan = async (...flags: string[]): Promise<Json[]> =>
    (await box.ok(["diff", "--json", ...flags])).events
      .filter(({ type }) => type.startsWith("resource."))
      .map(({ type, resource, reason, changes }) => ({ type, resource, reason, changes }));

  // Runs are dear, so each history holds every move, in a random order.
  const names = Object.keys(moves);
  const all = { minLength: names.length, maxLength: names.length };
  const history = fc.tuple(
    fc.shuffledSubarray(names, all),
    fc.array(fc.tuple(fc.constantFrom("plain", "app"), fc.constantFrom(...COLOURS)), all),
  );
  let drifts = 0;
  await fc.assert(
    fc.asyncProperty(history, async ([order, choices]) => {
      for (const [at, move] of order.entries()) {
        const [name, colour] = choices[at]!;
        await moves[move]!(name, colour);
        const fast = await plan();
        assert.deepEqual(fast, await plan("--no-cache"), `after ${move} ${name} ${colour}`);
        if (fast.every(({ type }) => type === "resource.unchanged")) continue;
        drifts++;
        await box.ok(["reconcile"]);
      }
    }),
    { seed: 6, numRuns: 2, endOnFailure: true },
  );
  assert.ok(drifts >= names.length, `only ${drifts} moves made a difference`);
});
