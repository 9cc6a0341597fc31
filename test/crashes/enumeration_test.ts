import assert from "node:assert/strict";
import { reconcile } from "../../src/reconcile/mod.ts";
import { HOOKS, workflow } from "../lifecycle/hooks.ts";
import { InProcess } from "../support/in_process.ts";
import { configMap, type Sandbox, sandbox, unique } from "../support/mod.ts";
import { type Fault, Gate, World } from "./world.ts";

const files = (name: string, rest = {}) => ({ name, source: `./${name}.yaml`, ...rest });
const record = (host: string, rest = {}) => ({
  name: "dns",
  record: { host, address: "10.0.0.1" },
  ...rest,
});

/** A whole life: each stage is what the user writes before one run. */
const STAGES = [
  {
    name: "create",
    objects: { a: ["one", "two"], b: ["three"] },
    resources: [files("a"), record("old"), files("b")],
  },
  {
    name: "edit",
    size: "2",
    objects: { a: ["one", "four"], b: ["three", "two"] },
    resources: [files("a"), record("new"), files("b")],
  },
  {
    name: "prune",
    size: "2",
    objects: { a: ["four"] },
    resources: [files("a"), record("new", { delete: true }), files("b", { delete: true })],
  },
  { name: "delete", size: "2", objects: {}, resources: [files("a")], delete: true },
];

/** Lives it, with `fault` at effect number `at` of every stage. Gives how each stage ended. */
async function live(box: Sandbox, hyve: InProcess, fault?: Fault, at?: number) {
  const world = new World(await box.read((await box.credentials()).kubeconfig));
  const namespace = unique("life");
  const run = async (gate: Gate) => {
    const errors: string[] = [];
    const engine = await hyve.engine(
      (event) => event.type === "error" && errors.push(event.message),
      [world.plugin(gate)],
    );
    await reconcile(world.gated(engine, box.repo, gate), { acceptCreate: true });
    return errors;
  };

  const stages = [];
  for (const { name, size = "1", objects, resources, delete: marked } of STAGES) {
    for (const [file, names] of Object.entries(objects)) {
      await box.write({
        [`${file}.yaml`]: names.map((object) => configMap(object, { stage: name })).join("---\n"),
      });
    }
    await box.cluster("dev", {
      driver: { source: "plugin:cloud" },
      params: { size },
      workflows: Object.fromEntries(HOOKS.map((hook) => [hook, [{ name: hook.toLowerCase() }]])),
      resources: resources.map((entry) => "source" in entry ? { ...entry, namespace } : entry),
      delete: marked,
    });
    const gate = new Gate(fault, at);
    await run(gate);
    const where = `${name}: ${fault} effect ${at} of ${gate.effects.join(", ")}`;
    if (fault) assert.deepEqual(await run(new Gate()), [], where);
    stages.push({ where, effects: gate.effects, end: await endState(box, world, namespace) });
  }
  return stages;
}

async function endState(box: Sandbox, world: World, namespace: string) {
  const { items } = await box.api("GET", `/api/v1/namespaces/${namespace}/configmaps`);
  const ours = items.filter(({ data }) => data.stage);
  const text = async (path: string) => {
    if (!box.exists(path)) return undefined;
    // A tracked UID must be the live one; all that differs between two lives is then evened out.
    const named = ours.reduce(
      (text, { metadata }) => text.replace(metadata.uid, metadata.name),
      await box.read(path),
    );
    return named.replaceAll(namespace, "NAMESPACE").replace(/appliedAt: .*/g, "");
  };
  return {
    cloud: [world.cluster, world.network, [...world.records], [...world.mistakes]],
    // A hook may run twice, since a stop can come between its end and the record of that.
    hooks: [...new Set(world.hooks)],
    objects: ours.map(({ metadata, data }) => [metadata.name, data.stage]),
    state: await text("cluster-state/dev.state.yaml"),
    definition: await text("clusters/dev.yaml"),
  };
}

for (const fault of ["stop after", "fail before", "fail after"] as const) {
  Deno.test(`with a "${fault}" at each effect of a whole life, the next run ends as an undisturbed one`, async () => {
    await using box = await sandbox();
    await using hyve = new InProcess(box);
    await box.write({ "hyve.yaml": { reconcile: { strictResourceDelete: true } } });
    for (const name of HOOKS.map((hook) => hook.toLowerCase())) {
      await box.write({ [`workflows/${name}.yaml`]: workflow(name, "true") });
    }

    const undisturbed = await live(box, hyve);
    const last = undisturbed.at(-1)!.end;
    assert.deepEqual([last.cloud, last.state, last.definition], [
      [undefined, false, [], []],
      undefined,
      undefined,
    ]);
    assert.deepEqual(last.hooks, HOOKS.map((hook) => hook.toLowerCase()));

    const most = Math.max(...undisturbed.map(({ effects }) => effects.length));
    for (let at = 0; at < most; at++) {
      for (const [stage, { where, end }] of (await live(box, hyve, fault, at)).entries()) {
        assert.deepEqual({ where, ...end }, { where, ...undisturbed[stage].end });
      }
    }
  });
}
