import assert from "node:assert/strict";
import { join } from "node:path";
import { core, manifest } from "../kube/support.ts";
import type { Json, Result, Sandbox } from "../support/mod.ts";

export const STRICT = { "hyve.yaml": { reconcile: { strictResourceDelete: true } } };

export function claim(name: string, metadata: object = {}): Json {
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  return core("PersistentVolumeClaim", name, { metadata, spec });
}

/** An entry for the file `NAME.yaml`. */
export function source(name: string, rest: object = {}): Json {
  return { name, source: `./${name}.yaml`, ...rest };
}

/** An entry for the chart in the directory `NAME`. */
export function release(name: string, helm: object = {}): Json {
  return { name, helm: { chart: `./${name}`, ...helm } };
}

export function marked(entry: object): Json {
  return { ...entry, delete: true };
}

export function declare(box: Sandbox, ...resources: object[]): Promise<void> {
  return box.cluster("dev", { resources });
}

/** Writes a chart that renders exactly these objects. */
export function chartOf(box: Sandbox, name: string, ...objects: object[]): Promise<void> {
  return box.write({
    [`${name}/Chart.yaml`]: { apiVersion: "v2", name, version: "1.0.0" },
    [`${name}/templates/all.yaml`]: manifest(...objects),
  });
}

/** Makes objects as someone other than hyve. */
export function plant(box: Sandbox, ...objects: object[]): Promise<string> {
  return box.kubectl(["apply", "-f", "-"], { stdin: manifest(...objects) });
}

/** Whether the object at this API path exists, and is not being deleted. */
export async function lives(box: Sandbox, path: string): Promise<boolean> {
  const object = await box.api("GET", path).catch((error) => assert.match(`${error}`, /: 404 /));
  return object !== undefined && !object.metadata.deletionTimestamp;
}

/** The names of the entries that the state tracks, and of those that the definition still has. */
export async function entries(box: Sandbox): Promise<{ tracked: string[]; defined: string[] }> {
  const { resources } = (await box.readYaml("clusters/dev.yaml")).spec;
  return {
    tracked: Object.keys((await box.state("dev")).appliedResources ?? {}),
    defined: (resources ?? []).map(({ name }: Json) => name),
  };
}

/** Reconciles, which must delete exactly these objects, and the diff must have listed them. */
export async function assertDeletes(box: Sandbox, names: string[]): Promise<Result> {
  const { events } = await box.ok(["diff", "--json"]);
  const listed = events.filter(({ type }) => type !== "resource.orphaned")
    .flatMap(({ changes }) => changes ?? []).filter(({ action }) => action === "delete");
  const { length } = await box.apiRequests();
  const result = await box.ok(["reconcile"]);
  const deleted = (await box.apiRequests()).slice(length)
    .filter(({ verb, code, name }) => verb === "delete" && code < 300 && !/^sh\.helm/.test(name!));
  const namesOf = (objects: Json[]): string[] => [...new Set(objects.map((it) => it.name))].sort();
  assert.deepEqual(
    { listed: namesOf(listed), deleted: namesOf(deleted) },
    { listed: names.toSorted(), deleted: names.toSorted() },
    result.output,
  );
  return result;
}

/** Both the dry run and the real run must fail with this error and write nothing. Gives it. */
export async function assertRefused(box: Sandbox, error: RegExp): Promise<string> {
  let stderr = "";
  const writes = await box.writesDuring(async () => {
    for (const command of ["diff", "reconcile"]) {
      ({ stderr } = await box.fails([command]));
      assert.match(stderr, error);
    }
  });
  assert.deepEqual(writes, []);
  return stderr;
}

/** Runs each kubectl or Helm command that an error gives, as a user would paste it. */
export async function followAdvice(box: Sandbox, stderr: string): Promise<void> {
  const commands = stderr.match(/(?<=run: )(kubectl|helm) .*/g) ?? assert.fail(stderr);
  const env = { KUBECONFIG: join(box.root, "admin.kubeconfig") };
  await box.run("sh", ["-ec", commands.join("\n")], { env });
}
