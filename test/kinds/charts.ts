import assert from "node:assert/strict";
import { join } from "node:path";
import { type Json, type Sandbox, sandbox, type Tests } from "../support/mod.ts";

/** Registers a test for Helm 3 and for Helm 4. */
export function helmTest(
  name: string,
  body: (box: Sandbox, helm: 3 | 4) => Promise<void>,
  tests: Tests = Deno,
): void {
  for (const helm of [3, 4] as const) {
    tests.test(`Helm ${helm}: ${name}`, async () => {
      await using box = await sandbox({ helm });
      await body(box, helm);
    });
  }
}

/** The template of a ConfigMap that is named after the release and holds `.Values.colour`. */
export const SETTINGS = `apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
data:
  colour: {{ .Values.colour | default "grey" | quote }}
  version: {{ .Chart.Version | quote }}
`;

/** No node runs it, so Helm waits until the test ends it with `finishJob`. */
export function hookJob(hook: string): string {
  return `apiVersion: batch/v1
kind: Job
metadata:
  name: hook
  annotations: {helm.sh/hook: "${hook}"}
spec:
  managedBy: example.com/test
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox}]
`;
}

export async function finishJob(box: Sandbox): Promise<void> {
  const now = new Date().toISOString();
  const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
  await box.api("PATCH", `/apis/batch/v1/namespaces/${box.namespace}/jobs/hook/status`, {
    status: { startTime: now, completionTime: now, succeeded: 1, conditions },
  });
}

/** Writes a chart that is named after its directory. `files` are relative to that. */
export function writeChart(
  box: Sandbox,
  directory: string,
  files: Record<string, string | object> = { "templates/settings.yaml": SETTINGS },
  metadata: object = {},
): Promise<void> {
  const name = directory.split("/").at(-1);
  const all = { "Chart.yaml": { apiVersion: "v2", name, version: "1.0.0", ...metadata }, ...files };
  return box.write(
    Object.fromEntries(Object.entries(all).map(([path, file]) => [join(directory, path), file])),
  );
}

/** Declares the cluster `dev` with one release, `app`, by default of the chart in `./chart`. */
export function declare(box: Sandbox, helm: object = {}, entry: object = {}): Promise<void> {
  const resources = [{ name: "app", helm: { chart: "./chart", ...helm }, ...entry }];
  return box.cluster("dev", { resources });
}

/** The status of each revision of a release, oldest first. */
export async function revisions(
  box: Sandbox,
  release = "app",
  namespace: string = box.namespace,
): Promise<string[]> {
  const path = `/api/v1/namespaces/${namespace}/secrets?labelSelector=owner=helm,name=${release}`;
  const labels: Json[] = (await box.api("GET", path)).items.map((s: Json) => s.metadata.labels);
  return labels.toSorted((a, b) => a.version - b.version).map(({ status }) => status);
}

/** The API path of an object of the core group in the sandbox's namespace. */
export function core(box: Sandbox, plural: string, name: string): string {
  return `/api/v1/namespaces/${box.namespace}/${plural}/${name}`;
}

export async function settings(box: Sandbox, name = "app"): Promise<Json> {
  return (await box.api("GET", core(box, "configmaps", name))).data;
}

/** Reconciles, which must find nothing to do and write nothing. Gives the output. */
export async function assertSettled(box: Sandbox): Promise<string> {
  const files = await box.snapshot();
  let output = "";
  const writes = await box.writesDuring(async () => {
    ({ output } = await box.ok(["reconcile", "--detailed-exitcode"]));
  });
  assert.deepEqual(writes, []);
  assert.deepEqual(await box.snapshot(), files);
  return output;
}

/** What a dry run would change, as its events have it. */
export async function plannedChanges(box: Sandbox): Promise<Json[]> {
  const { events } = await box.ok(["reconcile", "--dry-run", "--json"]);
  return events.flatMap(({ changes }) => changes ?? []);
}

/** Logs the command line of every later start of these programs. Reading the log empties it. */
export async function recordCommands(
  box: Sandbox,
  ...programs: string[]
): Promise<() => Promise<string>> {
  const log = join(box.root, "commands");
  await box.write({ [log]: "" });
  for (const name of programs) {
    const found = await box.run("sh", ["-c", `command -v ${name}`]);
    const real = await Deno.realPath(found.stdout.trim());
    if (box.exists(join(box.bin, name))) await box.remove(join(box.bin, name));
    await box.program(name, `printf '%s\\n' "${name} $*" >>'${log}'\nexec '${real}' "$@"`);
  }
  return async () => {
    const text = await box.read(log);
    await box.write({ [log]: "" });
    return text;
  };
}
