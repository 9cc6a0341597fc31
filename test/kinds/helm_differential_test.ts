// Hyve and plain Helm install and upgrade the same charts, each in a namespace of its own.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { gunzipSync } from "node:zlib";
import { deployment } from "../kube/support.ts";
import { type Json, type Sandbox, unique, widgetCrd } from "../support/mod.ts";
import { helmTest, SETTINGS, writeChart } from "./charts.ts";

type Files = Record<string, string | object>;
type Step = "install" | "upgrade";

interface Row {
  /** The chart's files at each step. `id` differs for Hyve and Helm, and is the namespace too. */
  files(step: Step, id: string): Files;
  /** More of Chart.yaml. */
  metadata?: object;
  /** The step that plain Helm fails, by its major version. */
  fails?: { 3?: Step; 4?: Step };
}

const only = (template: string | object): Files => ({ "templates/a.yaml": template });
const ENV = { name: "A", value: "1" };

const ROWS: Record<string, Row> = {
  "release-facts": {
    files: (step) => ({
      "templates/a.yaml": `${SETTINGS}  facts: "{{ .Release.IsUpgrade }} {{ .Release.Revision }}"
  found: {{ lookup "v1" "ConfigMap" .Release.Namespace "app" | dig "data" "colour" "" | quote }}
`,
      "templates/b.yaml": { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: step } },
    }),
  },
  "capabilities": {
    metadata: { dependencies: [{ name: "sub", version: "1.0.0" }], kubeVersion: ">=1.30.0-0" },
    files: (step, id) => ({
      "charts/sub/Chart.yaml": { apiVersion: "v2", name: "sub", version: "1.0.0" },
      "charts/sub/crds/widget.yaml": widgetCrd(`${id}.example.com`),
      "templates/a.yaml": `{{- $apis := .Capabilities.APIVersions }}
{{- if not ($apis.Has "autoscaling/v1/HorizontalPodAutoscaler") }}{{ fail "it is served" }}{{ end }}
{{- if $apis.Has "policy/v1beta1" }}{{ fail "it is not served" }}{{ end }}
apiVersion: ${id}.example.com/v1
kind: Widget
metadata: {name: one}
spec: {size: "${step} {{ .Capabilities.KubeVersion }} {{ lookup "v1" "Namespace" "" "default" | len }}"}
`,
      "templates/hook.yaml": hook("ConfigMap", "name: hook"),
    }),
  },
  "generated-hook-name": {
    files: () => ({ ...only(SETTINGS), "templates/hook.yaml": hook("Secret", "generateName: a-") }),
    fails: { 4: "install" },
  },
  "repeated-env": {
    files: (step) => only(deployment("web", { env: step === "install" ? [ENV] : [ENV, ENV] })),
    fails: { 4: "upgrade" },
  },
  "unknown-field": {
    files: (step) => only(`${SETTINGS}  step: ${step}\ncolours: 3\n`),
    fails: { 4: "install" },
  },
  "wrong-type": {
    files: () => only(`${SETTINGS}  port: 80\n`),
    fails: { 3: "install", 4: "install" },
  },
  "invalid-value": {
    files: (step) => only(deployment("web", {}, { replicas: step === "install" ? 0 : -1 })),
    fails: { 3: "upgrade", 4: "upgrade" },
  },
  "renumbered-port": {
    files: (step) =>
      only(
        deployment("web", {
          ports: [{ name: "http", containerPort: step === "install" ? 80 : 81 }],
        }),
      ),
  },
};

function hook(kind: string, name: string): string {
  return `apiVersion: v1
kind: ${kind}
metadata:
  ${name}
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed}
`;
}

helmTest(
  "Hyve stores what plain Helm stores, and its diff foresees a failure",
  async (box, major) => {
    let cases = Object.entries(ROWS).map(([name, row]) => ({
      name,
      row,
      hyve: unique(),
      helm: unique(),
    }));
    for (const { name, hyve: namespace } of cases) {
      const resources = [{ name: "app", helm: { chart: `./${namespace}/chart`, namespace } }];
      await box.cluster(name, { resources });
      await box.api("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
    }
    for (const step of ["install", "upgrade"] as const) {
      for (const { row, hyve, helm } of cases) {
        for (const id of [hyve, helm]) {
          await writeChart(
            box,
            `${id}/chart`,
            row.files(step, id),
            row.metadata,
          );
        }
      }
      const names = cases.map(({ name }) => name);
      const diff = await box.hyve(["diff", "--json", ...names]);
      const run = await box.hyve(["reconcile", "--json", ...names]);
      for (const { name, row, hyve, helm } of cases) {
        const errors = ({ events }: Json): Json[] =>
          events.filter(({ type, cluster }: Json) => type === "error" && cluster === name);
        const command = [step, "app", `./${helm}/chart`, "--create-namespace", "-n", helm];
        const refusal = await box.helm(command).then(() => undefined, String);
        const fails = row.fails?.[major] === step;
        assert.deepEqual(
          {
            helm: refusal !== undefined,
            diff: errors(diff).length > 0,
            run: errors(run).length > 0,
          },
          { helm: fails, diff: fails, run: fails },
          `${name}, ${step}: ${JSON.stringify({ refusal, diff: errors(diff), run: errors(run) })}`,
        );
        if (!fails) {
          assert.equal(
            await storedManifest(box, hyve),
            await storedManifest(box, helm),
            name,
          );
        }
      }
      cases = cases.filter(({ row }) => row.fails?.[major] !== step);
    }
  },
);

async function storedManifest(box: Sandbox, id: string): Promise<string> {
  const path = `/api/v1/namespaces/${id}/secrets?labelSelector=owner=helm,status=deployed`;
  const [{ data }] = (await box.api("GET", path)).items;
  const record = gunzipSync(Buffer.from(atob(data.release), "base64")).toString();
  return JSON.parse(record).manifest.replaceAll(id, "ID");
}
