import { HyveError } from "../model/errors.ts";
import type { Workflow } from "../model/workflow.ts";
import type { WorkflowCall } from "../module/contract.ts";

/** Tools differ in how they tell their version; kubectl would ask a server without `--client`. */
const ASK_VERSION = `report() {
  for how in --version "version --client" version; do
    said=$("$2" $how 2>&1) && break
    said=
  done
  set -f
  printf '%s ' "$1=" $said
  echo
}`;

/** Checks the required tools where the steps will run, which may be a container. */
export async function checkTools(workflow: Workflow, call: WorkflowCall): Promise<void> {
  const { metadata, spec } = workflow;
  const tools = spec.requirements?.tools ?? [];
  if (tools.length === 0) return;
  const versioned = tools.filter(({ version }) => version);
  const asks = versioned.map((_, at) => `report HYVE_VERSION_${at} "$HYVE_TOOL_${at}"`);
  const { outputs } = await call.executor.run({
    cluster: call.cluster,
    step: `${metadata.name}/requirements`,
    body: { text: [ASK_VERSION, ...asks, ""].join("\n") },
    container: spec.jobs[0]?.steps[0]?.container ?? spec.jobs[0]?.container,
    variables: call.variables,
    env: Object.fromEntries(versioned.map(({ name }, at) => [`HYVE_TOOL_${at}`, name])),
    files: { KUBECONFIG: "" },
    tools,
    timeoutMs: call.timeouts.query,
    signal: call.signal,
    reporter: call.reporter,
  });
  const unmet = versioned.flatMap(({ name, version }, at) => {
    const found = /\d+(?:\.\d+)+/.exec(outputs[`HYVE_VERSION_${at}`] ?? "")?.[0];
    if (found && isAtLeast(found, version!)) return [];
    if (found) return [`\n  - required tool '${name}' is version ${found}, older than ${version}`];
    const message = `Cannot tell whether ${name} is at least version ${version}`;
    call.reporter.emit({ type: "warning", message });
    return [];
  });
  if (unmet.length > 0) throw new HyveError(`workflow tool requirements not met:${unmet.join("")}`);
}

/** Compares the numbers alone: `minimum` may be written `1.28`, `v1.28.0` or `>=1.28`. */
export function isAtLeast(found: string, minimum: string): boolean {
  const numbers = (text: string): number[] =>
    /\d+(?:\.\d+)*/.exec(text)?.[0].split(".").map(Number) ?? [];
  const have = numbers(found);
  const differences = numbers(minimum).map((wanted, at) => (have[at] ?? 0) - wanted);
  return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}
