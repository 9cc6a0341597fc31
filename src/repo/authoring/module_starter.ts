// What `hyve module init` writes: a module that runs as it is, on a pretend provider.
import { dirname, join } from "node:path";
import { formatYaml } from "../../input/yaml/format.ts";
import { HyveError } from "../../model/errors.ts";
import { checkName } from "../../model/names.ts";
import { ifExists, temporaryDirectory, writeAtomically } from "../../system/files.ts";

const HEAD = "#!/bin/sh\nset -eu\n";
const PRETEND = `# This file stands in for a provider. Replace its uses with calls to yours.
cluster=\${HYVE_HOME:-\${TMPDIR:-/tmp}}/pretend-clusters/$HYVE_CLUSTER_NAME`;

const AUTH =
  `${HEAD}# Write the cluster's kubeconfig to $KUBECONFIG, as in: provider kubeconfig >"$KUBECONFIG"

if [ -n "\${HYVE_PARAM_KUBECONFIG:-}" ]; then
  cat "$HYVE_PARAM_KUBECONFIG" >"$KUBECONFIG"
  exit
fi

echo "No kubeconfig param is set, so this kubeconfig leads to no server." >&2
cat >"$KUBECONFIG" <<EOF
apiVersion: v1
kind: Config
current-context: placeholder
contexts: [{name: placeholder, context: {cluster: placeholder, user: placeholder}}]
clusters: [{name: placeholder, cluster: {server: "https://cluster.invalid"}}]
users: [{name: placeholder, user: {token: placeholder}}]
EOF
`;

const LIFECYCLE: Readonly<Record<string, string>> = {
  "status.sh": `${HEAD}# Print NOT_FOUND, ACTIVE, FAILED, CREATING, UPDATING or DELETING.
# If the provider cannot be reached, fail: NOT_FOUND must be certain.

${PRETEND}

if [ -f "$cluster" ]; then
  echo HYVE_CLUSTER_STATUS=ACTIVE
else
  echo HYVE_CLUSTER_STATUS=NOT_FOUND
fi
`,
  "create.sh":
    `${HEAD}# Log to standard error. Each HYVE_KEY=value line on standard output is stored at once,
# and later operations get it as a variable.

${PRETEND}

echo "Creating $HYVE_CLUSTER_NAME with \${HYVE_PARAM_NODE_COUNT:-1} node(s)" >&2
mkdir -p "\${cluster%/*}"
echo "\${HYVE_PARAM_NODE_COUNT:-1}" >"$cluster"
echo "HYVE_CLUSTER_ID=pretend-$HYVE_CLUSTER_NAME"
`,
  "scale.sh": `${HEAD}# Runs when the params of an ACTIVE cluster have changed.

${PRETEND}

echo "\${HYVE_PARAM_NODE_COUNT:-1}" >"$cluster"
`,
  "delete.sh": `${HEAD}# Must succeed when the cluster is already gone.

${PRETEND}

rm -f "$cluster"
`,
};

/** Writes `modules/<name>` whole or not at all, and gives its source and files. */
export async function initModule(
  root: string,
  name: string,
  authOnly: boolean,
): Promise<{ source: string; files: string[] }> {
  checkName("module", name);
  const directory = join(root, "modules", name);
  if (await ifExists(Deno.lstat(directory))) {
    throw new HyveError(`Cannot write module "${name}": modules/${name} exists`, {
      hint: "Choose another name, or remove it first.",
    });
  }
  const files = {
    "module.yaml": manifest(name, authOnly),
    "auth.sh": AUTH,
    ...(!authOnly && LIFECYCLE),
  };
  await Deno.mkdir(dirname(directory), { recursive: true });
  await using draft = await temporaryDirectory(dirname(directory));
  for (const [file, text] of Object.entries(files)) {
    const mode = file.endsWith(".sh") ? 0o777 : 0o666;
    await writeAtomically(join(draft.path, name, file), text, { mode });
  }
  await Deno.rename(join(draft.path, name), directory);
  return {
    source: `./modules/${name}`,
    files: Object.keys(files).map((file) => `modules/${name}/${file}`),
  };
}

function manifest(name: string, authOnly: boolean): string {
  const nodeCount = { name: "node_count", description: "How many nodes", default: "1" };
  const kubeconfig = { name: "kubeconfig", description: "A kubeconfig file for auth to hand out" };
  return formatYaml({
    apiVersion: "v1",
    kind: "Module",
    metadata: {
      name,
      version: "0.1.0",
      description: authOnly ? "Gives access to existing clusters" : "Creates and deletes clusters",
      ...(authOnly && { type: "authOnly" }),
    },
    spec: {
      params: authOnly ? [kubeconfig] : [nodeCount, kubeconfig],
      requirements: { tools: [], env: [] },
    },
  });
}
