import assert from "node:assert/strict";
import { DEFAULT_TIMEOUTS } from "../../src/model/config.ts";
import { loadPlugins } from "../../src/plugin/loader.ts";
import { Registry } from "../../src/plugin/registry.ts";
import { gitRepository, sourcesOf } from "../source/git_host.ts";
import { type Sandbox, sandbox, withGit } from "../support/mod.ts";
import { fixture } from "./support.ts";

/** As each run of a long-lived process does. */
async function load(box: Sandbox, ...names: string[]): Promise<Registry> {
  const registry = new Registry();
  const [config, { signal }] = [{ timeouts: DEFAULT_TIMEOUTS }, new AbortController()];
  await loadPlugins(registry, names, { sources: sourcesOf(box), config, signal });
  return registry;
}

Deno.test("a plugin that cannot be loaded is named, with the cause", async () => {
  await using box = await sandbox();
  const plugin = (fields: string): string => `export default { api: 1, name: "p", ${fields} };`;
  const kind = (key: string): string =>
    plugin(`setup: (h) => h.objectKind({ key: "${key}", schema: h.z.string(), render() {} })`);
  const rows: [text: string, cause: RegExp][] = [
    ["export default {\n  api: 1,,\n}", /Unexpected token/],
    [`throw new Error("no licence");`, /no licence/],
    [`throw "bare text";`, /bare text/],
    [`import "./absent.ts";`, /absent\.ts/],
    ["export const plugin = {};", /default export is not an object/],
    [plugin(""), /setup: expected a function/],
    [plugin("api: 2, setup() {}"), /has api 2/],
    [plugin(`async setup() { throw new Error("no network"); }`), /"p".*no network/],
    [plugin(`name: "config-map", setup() {}`), /name "config-map" is taken/],
    [kind("configMap"), /key "configMap" is taken by plugin "config-map"/],
    [kind("pause"), /"pause" is one of the keys .* give the kind another key/],
    [kind("wait"), /one of the keys that every entry has/],
  ];
  await box.write({ "first.js": await fixture("config_map.js") });
  for (const [text, cause] of rows) {
    await box.write({ "my plugin #1.ts": text });
    await assert.rejects(load(box, "./first.js", "./my plugin #1.ts"), (error: Error) => {
      assert.match(error.message, /\.\/my plugin #1\.ts/);
      assert.match(error.message, cause);
      return true;
    });
  }
  await assert.rejects(load(box, "./nowhere.ts"), /plugin .\/nowhere.ts: the file does not exist/);

  await box.write({ "hyve.yaml": { plugins: ["./broken.ts"] }, "broken.ts": rows[0]![0] });
  const { stderr } = await box.fails(["reconcile"]);
  assert.match(stderr, /Cannot load plugin .\/broken.ts.*broken.ts:2:10/s);
  assert.doesNotMatch(stderr, /\?load/);
});

Deno.test("whatever a plugin throws later names it, and a slip in its code gives the line", async () => {
  await using box = await sandbox();
  await box.write({
    "hyve.yaml": { plugins: ["./faulty.ts"] },
    "faulty.ts": `interface Spec { nested: { field: string } }
const fail = (what: string) => { throw new Error(what); };
export default { api: 1, name: "faulty", setup({ z, objectKind, managedKind, module }) {
  objectKind({ key: "slip", schema: z.object({}), render: (spec: Spec) => spec.nested.field });
  const plan = { id: "i", config: 1, changes: [], receipt: 1, apply: async () => fail("no quota") };
  managedKind({ key: "late", schema: z.object({}), plan: () => plan, remove() {} });
  module({ name: "down", status: () => fail("no provider") });
} };`,
  });
  await box.cluster("a", { resources: [{ name: "r", slip: {} }] });
  await box.cluster("b", { resources: [{ name: "r", late: {} }] });
  await box.cluster("c", { driver: { source: "plugin:down" } });
  const { events } = await box.fails(["reconcile", "--json"]);
  const error = (name: string) =>
    events.find(({ type, cluster }) => type === "error" && cluster === name);

  assert.match(error("a").message, /plugin "faulty" failed: .*reading 'field'/i);
  assert.deepEqual([error("a").location.file, error("a").location.line], [
    box.path("faulty.ts"),
    4,
  ]);
  assert.match(error("b").message, /plugin "faulty" failed: no quota/i);
  assert.match(error("c").message, /plugin "faulty" failed: no provider/i);
});

Deno.test("a long-lived process imports a plugin again only when one of its files has changed", async () => {
  await using box = await sandbox();
  await box.write({
    "dns/mod.ts": `import { name } from "./lib/name.ts";
      import { basename } from "node:path";
      const module = { name: basename(name) + " " + crypto.randomUUID(), status: () => "ACTIVE" };
      export default { api: 1, name: "dns", setup: (host) => host.module(module) };`,
    "dns/lib/name.ts": `import words from "../../words.json" with { type: "json" };
      export const name: string = words.name;`,
    "words.json": `{"name": "one"}`,
  });
  /** Its name, and a word that differs at each import. */
  const module = async () => [...(await load(box, "./dns")).modules.keys()][0]!;

  const first = await module();
  assert.match(first, /^one /);
  await box.write({ "dns/notes.txt": "unrelated", "words.json": `{"name": "one"}` });
  assert.equal(await module(), first);

  await box.write({ "words.json": `{"name": "two"}` });
  assert.match(await module(), /^two /);
  await box.write({ "dns/lib/name.ts": "export const name = ;" });
  await assert.rejects(module(), /Cannot load plugin .\/dns/);
  await box.write({ "dns/lib/name.ts": `export const name = "three";` });
  assert.match(await module(), /^three /);
});

withGit.test("a git plugin runs only as it was locked, with the files that it imports", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, "git.example/acme/plugins");
  const source = "git.example/acme/plugins//dns/plugin.ts@v1.0.0";
  await repository.commit({
    "dns/plugin.ts": `import name from "./name.ts"; export default { api: 1, name, setup() {} };`,
    "dns/name.ts": `export default "trusted";`,
  }, "v1.0.0");
  await box.write({ "hyve.yaml": { plugins: [source] } });
  const listed = async () => (await box.ok(["plugin", "list", "--json"])).json.at(-1);

  assert.match(
    (await box.fails(["plugin", "list"])).stderr,
    /not in hyve.lock.*hyve plugin install/s,
  );
  await box.ok(["plugin", "install"]);
  assert.deepEqual(await repository.offline(listed), {
    name: "trusted",
    source,
    kinds: [],
    runners: [],
    modules: [],
  });

  await repository.commit({ "dns/name.ts": `export default "forced";` }, "v1.0.0");
  await box.remove(box.hyveHome);
  assert.match((await box.fails(["plugin", "list"])).stderr, /integrity error.*plugin update/is);
  await box.ok(["plugin", "update", source]);
  assert.equal((await listed()).name, "forced");
});
