// The files of a new repository.
import type { Registry } from "../../plugin/registry.ts";
import { jsonSchemas, SCHEMA_DIRECTORY } from "./schemas.ts";

export type Files = Readonly<Record<string, string>>;

/** A cluster's name for a kubeconfig context, such as `prod` for `arn:aws:eks:…:cluster/prod`. */
export function clusterName(context: string): string {
  const words = context.split(/[/@]/).findLast(Boolean)?.toLowerCase().match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 63).replace(/-$/, "") ?? "default";
}

/** A repository whose cluster `name` is made by a copy of the `local` module. */
export function localStarter(name: string, module: Files): Files {
  const driver = `  # A control plane on this machine. It has no nodes, so pods stay Pending.
  driver:
    source: ./modules/local`;
  const copies = Object.entries(module).map(([file, text]) => [
    `modules/local/${file}`,
    file === "module.yaml" ? schemaLine("../..", "module") + text : text,
  ]);
  return { ...Object.fromEntries(copies), ...commonFiles(name, driver) };
}

/** A repository whose cluster `name` is a context of the user's kubeconfig. */
export function contextStarter(name: string, context: string): Files {
  const driver = `  # A cluster that you already have. Hyve never creates or deletes it.
  driver:
    source: plugin:kubeconfig
  params:
    context: ${scalar(context)}`;
  return commonFiles(name, driver);
}

/** What the first line of each YAML file points an editor at. */
export function schemaFiles(registry: Registry): Files {
  return Object.fromEntries(
    Object.entries(jsonSchemas(registry)).map(([name, schema]) => [
      `${SCHEMA_DIRECTORY}/${name}.json`,
      `${JSON.stringify(schema, null, 2)}\n`,
    ]),
  );
}

/** hyve.yaml comes last: once it is there, the repository is whole. */
function commonFiles(name: string, driver: string): Files {
  return {
    "manifests/hello.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: hyve-hello
data:
  greeting: Change me, then run hyve diff
`,
    [`clusters/${name}.yaml`]: `${schemaLine("..", "cluster")}apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: ${scalar(name)}
spec:
${driver}
  # Applied in this order. To remove one from the cluster, give it "delete: true".
  resources:
    - name: hello
      source: ./manifests/hello.yaml

    # A Helm release:
    # - name: podinfo
    #   helm:
    #     repo: https://stefanprodan.github.io/podinfo
    #     chart: podinfo
    #     namespace: podinfo

    # A Secret, from variables of the environment or of .env:
    # - name: database
    #   secret:
    #     namespace: default
    #     keys: [DATABASE_PASSWORD]
`,
    "hyve.yaml": `${schemaLine(".", "config")}reconcile:
  # Clusters at a time. Use 1 if your modules' or hooks' scripts share temporary files.
  concurrency: 8
  # Whether to delete a cluster whose file is gone, and a resource that is no longer listed.
  strictDelete: false
  strictResourceDelete: false
`,
  };
}

function schemaLine(root: string, schema: string): string {
  return `# yaml-language-server: $schema=${root}/${SCHEMA_DIRECTORY}/${schema}.json\n`;
}

/** Quoted unless every YAML reader takes it for text. */
function scalar(text: string): string {
  const plain = /^[a-z][\w.-]*$/i.test(text) &&
    !/^(y|n|yes|no|on|off|true|false|null)$/i.test(text);
  return plain ? text : JSON.stringify(text);
}
