import assert from "node:assert/strict";
import * as fc from "fast-check";
import { reconcile } from "../../src/reconcile/mod.ts";
import { InProcess } from "../support/in_process.ts";
import { configMap, sandbox, unique } from "../support/mod.ts";

const entryName = fc.constantFrom("a", "b", "c");
const objectName = fc.constantFrom("w", "x", "y", "z");
const edit = fc.oneof(
  fc.record({
    verb: fc.constantFrom("add", "move", "drop", "edit"),
    entry: entryName,
    object: objectName,
  }),
  fc.record({ verb: fc.constant("rename"), entry: entryName, to: entryName }),
  fc.record({
    verb: fc.constantFrom("remove", "mark", "reverse", "toggle strict"),
    entry: entryName,
  }),
);

/** What a user has written: entries in order, each with its objects, and each object's content. */
class Repository {
  entries = new Map([["a", new Set(["w", "x"])], ["b", new Set(["x", "y", "z"])]]);
  marked = new Set<string>();
  versions: Record<string, number> = {};
  strict = false;

  apply({ verb, entry, object, to }): void {
    const { entries } = this;
    if (verb === "move") entries.forEach((objects) => objects.delete(object));
    if (verb === "add" || verb === "move") entries.getOrInsert(entry, new Set()).add(object);
    if (verb === "drop") entries.get(entry)?.delete(object);
    if (verb === "edit") this.versions[object] = (this.versions[object] ?? 0) + 1;
    if (verb === "rename" && entries.has(entry) && !entries.has(to)) {
      entries.set(to, entries.get(entry)!).delete(entry);
    }
    if (verb === "remove" || verb === "mark") entries.delete(entry);
    if (verb === "mark") this.marked.add(entry);
    if (verb === "reverse") this.entries = new Map([...entries].reverse());
    if (verb === "toggle strict") this.strict = !this.strict;
    for (const [name, objects] of this.entries) {
      if (objects.size === 0) this.entries.delete(name);
      else this.marked.delete(name);
    }
  }
}

Deno.test("after any edits, no declared object was deleted and none that Hyve made is untracked", async () => {
  await using box = await sandbox();
  await using hyve = new InProcess(box);
  let deletions = 0;

  const runs = fc.array(fc.array(edit, { minLength: 1, maxLength: 4 }), {
    minLength: 3,
    maxLength: 6,
  });
  const property = fc.asyncProperty(fc.boolean(), runs, async (startsStrict, runs) => {
    const namespace = unique("p");
    const repository = Object.assign(new Repository(), { strict: startsStrict });
    await box.api("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
    if (box.exists("cluster-state")) await box.remove("cluster-state");
    let before = new Map<string, string>();

    for (const edits of [[], ...runs]) {
      edits.forEach((edit) => repository.apply(edit));
      const { entries, marked, versions, strict } = repository;
      const text = (object: string) => configMap(object, { version: `${versions[object] ?? 0}` });
      for (const [name, objects] of entries) {
        await box.write({ [`${name}.yaml`]: [...objects].map(text).join("---\n") });
      }
      await box.write({ "hyve.yaml": { reconcile: { strictResourceDelete: strict } } });
      await box.cluster("dev", {
        resources: [...marked, ...entries.keys()].map((name) => ({
          name,
          source: `./${name}.yaml`,
          namespace,
          delete: marked.has(name),
        })),
      });
      const errors: unknown[] = [];
      const engine = await hyve.engine((event) => event.type === "error" && errors.push(event));
      await reconcile(engine);
      assert.deepEqual(errors, []);

      const { items } = await box.api("GET", `/api/v1/namespaces/${namespace}/configmaps`);
      const ours = items.filter(({ data }) => data.version);
      const live = new Map<string, string>(
        ours.map(({ metadata }) => [metadata.name, metadata.uid]),
      );
      const declared = new Set([...entries.values()].flatMap((objects) => [...objects]));
      for (const name of declared) {
        assert.equal(
          ours.find(({ metadata }) => metadata.name === name)?.data.version,
          `${versions[name] ?? 0}`,
        );
        assert.equal(live.get(name), before.get(name) ?? live.get(name), `${name} was deleted`);
      }
      const { appliedResources = {} } = await box.state("dev");
      const tracked = Object.values(appliedResources).flatMap(({ objects }) =>
        objects.map(({ uid }) => uid)
      );
      assert.deepEqual([...live].filter(([, uid]) => !tracked.includes(uid)), [], "untracked");
      const gone = [...before.keys()].filter((name) => !live.has(name));
      if (strict) assert.deepEqual(new Set(live.keys()), declared);
      else if (marked.size === 0) assert.deepEqual(gone, []);
      deletions += gone.length;
      marked.clear();
      before = live;
    }
  });
  await fc.assert(property, { seed: 20_261_225, numRuns: 25 });
  assert.ok(deletions > 5, "the edits hardly ever led to a deletion");
});
