import assert from "node:assert/strict";
import { reconcile } from "../../src/reconcile/mod.ts";
import { HOOKS, workflow } from "../lifecycle/hooks.ts";
import { type FaultProxy, faultProxy } from "../support/fault_proxy.ts";
import { InProcess, useQuickHelm } from "../support/in_process.ts";
import { configMap, type Json, type Sandbox, sandbox, unique } from "../support/mod.ts";
import { type Fault, Gate, World } from "./world.ts";

const files = (name: string, rest = {}) => ({ name, source: `./${name}.yaml`, ...rest });
const release = (rest = {}) => ({ name: "web", helm: { chart: "./chart" }, ...rest });
const record = (host: string, rest = {}) => ({
  name: "dns",
  record: { host, address: "10.0.0.1" },
  ...rest,
});

/** What the user writes before one run. */
interface Stage {
  name: string;
  size?: string;
  /** The ConfigMaps in each file. */
  objects: Record<string, string[]>;
  resources: Json[];
  delete?: boolean;
}

const CLUSTER_LIFE: Stage[] = [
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

const TEMPLATE = "chart/templates/maps";

/** On a cluster that exists, so that Helm does not run again for each effect of a create. */
const RELEASE_LIFE: Stage[] = [
  { name: "install", objects: { [TEMPLATE]: ["one"] }, resources: [release()] },
  { name: "upgrade", objects: { [TEMPLATE]: ["two"] }, resources: [release()] },
  { name: "uninstall", objects: {}, resources: [release({ delete: true })] },
];

interface Setting {
  box: Sandbox;
  hyve: InProcess;
  life: Stage[];
  proxy?: FaultProxy;
}

/** Lives it, with `fault` at effect number `at` of every stage. Gives how each stage ended. */
async function live({ box, hyve, life, proxy }: Setting, fault?: Fault, at?: number) {
  const world = new World(await box.read((await box.credentials()).kubeconfig));
  const namespace = unique("life");
  const placed = (entry: Json) =>
    entry.helm
      ? { ...entry, helm: { ...entry.helm, namespace } }
      : { ...entry, ...entry.source && { namespace } };
  const run = async (gate: Gate) => {
    if (proxy) proxy.fault = (request) => gate.passHelm(request);
    const errors: string[] = [];
    const engine = await hyve.engine(
      (event) => event.type === "error" && errors.push(`${event.message} ${event.detail ?? ""}`),
      [world.plugin(gate)],
    );
    await reconcile(world.gated(engine, box.repo, gate), { acceptCreate: true });
    return errors;
  };

  const stages = [];
  for (const { name, size = "1", objects, resources, delete: marked } of life) {
    for (const [file, names] of Object.entries(objects)) {
      await box.write({
        [`${file}.yaml`]: names.map((object) => configMap(object, { stage: name })).join("---\n"),
      });
    }
    await box.cluster("dev", {
      ...life === CLUSTER_LIFE && {
        driver: { source: "plugin:cloud" },
        params: { size },
        workflows: Object.fromEntries(HOOKS.map((hook) => [hook, [{ name: hook.toLowerCase() }]])),
      },
      resources: resources.map(placed),
      delete: marked,
    });
    const gate = new Gate(fault, at);
    const errors = await run(gate);
    const where = `${name}: ${fault} effect ${at} of ${gate.effects.join(", ")}`;
    assert.deepEqual(fault ? await run(new Gate()) : errors, [], where);
    stages.push({ where, effects: gate.effects, end: await endState(box, world, namespace) });
  }
  if (box.exists("cluster-state")) await box.remove("cluster-state");
  return stages;
}

/** With `fault` at each effect in turn, every stage ends as it does in the `undisturbed` life. */
async function enumerate(
  setting: Setting,
  undisturbed: Awaited<ReturnType<typeof live>>,
  fault: Fault,
): Promise<void> {
  const most = Math.max(...undisturbed.map(({ effects }) => effects.length));
  for (let at = 0; at < most; at++) {
    for (const [stage, { where, end }] of (await live(setting, fault, at)).entries()) {
      assert.deepEqual({ where, ...end }, { where, ...undisturbed[stage]!.end });
    }
  }
}

async function endState(box: Sandbox, world: World, namespace: string) {
  const { items } = await box.api("GET", `/api/v1/namespaces/${namespace}/configmaps`);
  const ours = items.filter(({ data }) => data.stage);
  const records = `/api/v1/namespaces/${namespace}/secrets?labelSelector=owner=helm`;
  const revisions = (await box.api("GET", records)).items
    .map(({ metadata }) => metadata.labels).sort((a, b) => a.version - b.version);
  const text = async (path: string) => {
    if (!box.exists(path)) return undefined;
    // A tracked UID must be the live one; all that differs between two lives is then evened out.
    const named = ours.reduce(
      (text, { metadata }) => text.replace(metadata.uid, metadata.name),
      await box.read(path),
    );
    return named.replaceAll(namespace, "NAMESPACE").replace(/(applied|installed)At: .*/g, "");
  };
  return {
    cloud: [world.cluster, world.network, [...world.records], [...world.mistakes]],
    // A hook may run twice, since a stop can come between its end and the record of that.
    hooks: [...new Set(world.hooks)],
    objects: ours.map(({ metadata, data }) => [metadata.name, data.stage]),
    // A stop may cost a revision, so only the latest is compared.
    release: revisions.at(-1)?.status,
    state: await text("cluster-state/dev.state.yaml"),
    definition: await text("clusters/dev.yaml"),
  };
}

const FAULTS = ["stop after", "fail before", "fail after"] as const;

for (const fault of FAULTS) {
  Deno.test(`with a "${fault}" at each effect of a whole life, the next run ends as an undisturbed one`, async () => {
    await using box = await sandbox();
    await using hyve = new InProcess(box);
    await box.write({ "hyve.yaml": { reconcile: { strictResourceDelete: true } } });
    for (const name of HOOKS.map((hook) => hook.toLowerCase())) {
      await box.write({ [`workflows/${name}.yaml`]: workflow(name, "true") });
    }

    const setting = { box, hyve, life: CLUSTER_LIFE };
    const undisturbed = await live(setting);
    const last = undisturbed.at(-1)!.end;
    assert.deepEqual([last.cloud, last.state, last.definition], [
      [undefined, false, [], []],
      undefined,
      undefined,
    ]);
    assert.deepEqual(last.hooks, HOOKS.map((hook) => hook.toLowerCase()));

    await enumerate(setting, undisturbed, fault);
  });
}

// Helm is slow, and the model test fails its requests at random. So only the soak tries everything.
const HELM_CASES = Deno.env.has("SOAK_KILLS")
  ? FAULTS.flatMap((fault) => [[3, fault], [4, fault]] as const)
  : [[4, "stop after"]] as const;

for (const [major, fault] of HELM_CASES) {
  Deno.test(`with a "${fault}" at each write of Helm ${major}, the next run ends as an undisturbed one`, async () => {
    await using box = await sandbox();
    await using proxy = await faultProxy(box);
    await using hyve = new InProcess(box);
    await useQuickHelm(box, major);
    await box.write({ "chart/Chart.yaml": { apiVersion: "v2", name: "web", version: "1.0.0" } });

    const setting = { box, hyve, life: RELEASE_LIFE, proxy };
    const undisturbed = await live(setting);
    assert.deepEqual(undisturbed.map(({ end }) => [end.release, end.objects]), [
      ["deployed", [["one", "install"]]],
      ["deployed", [["two", "upgrade"]]],
      [undefined, []],
    ]);
    for (const { effects } of undisturbed) assert.ok(effects.some((it) => it.startsWith("Helm")));
    await enumerate(setting, undisturbed, fault);
  });
}
