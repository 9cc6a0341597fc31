import type { Kubeconfig } from "../kube/contract.ts";
import { HyveError } from "../model/errors.ts";
import type { Workflow } from "../model/workflow.ts";
import type { SecretAddress, WorkflowCall } from "../module/contract.ts";
import type { Outputs } from "../module/executor.ts";
import type { KubeObject } from "../plugin/mod.ts";
import { Link } from "./link.ts";
import { recordedDefinition } from "./record.ts";
import type { Run } from "./run.ts";
import type { Site } from "./site.ts";

interface Occasion extends Pick<WorkflowCall, "hook" | "inputs" | "onOutput"> {
  site?: Site;
  kubeconfig?: Kubeconfig;
}

/** Runs a workflow, for a hook or for a user, with what the run knows of its cluster. */
export async function runWorkflowOn(
  run: Run,
  workflow: Workflow,
  { site, ...occasion }: Occasion,
): Promise<Outputs> {
  const { runWorkflow } = await import("../workflow/run.ts");
  const { definitions, executor, environment, settings, reporter, signal } = run.planner;
  return await runWorkflow(workflow, {
    ...await site?.call() ?? { outputs: {}, reporter, signal },
    ...occasion,
    cluster: site?.cluster,
    executor,
    variables: environment.variables,
    timeouts: settings.timeouts,
    root: settings.root,
    readFile: (source) =>
      definitions.file(source, site?.cluster ?? recordedDefinition("", undefined)),
    readSecret: (address) => readSecret(run, site, address),
  });
}

async function readSecret(
  run: Run,
  own: Site | undefined,
  { cluster, namespace, name }: SecretAddress,
): Promise<KubeObject | undefined> {
  const site = cluster === undefined ? own : run.lookup(cluster, own?.cluster);
  if (!site) {
    if (cluster !== undefined) throw run.missing(cluster);
    throw new HyveError(`Secret "${name}" is on no named cluster`, {
      hint: "Give secretsFrom a cluster, or pass --cluster.",
    });
  }
  await using link = new Link(site, await site.kubeconfig());
  const reader = await link.reader();
  return await reader.get({
    apiVersion: "v1",
    kind: "Secret",
    namespace: namespace ?? link.defaultNamespace,
    name,
  });
}
