import type { Kubeconfig } from "../../kube/contract.ts";
import type { Hook } from "../../model/cluster.ts";
import { attempt } from "../../model/errors.ts";
import { hint, overrideName } from "../../model/hints.ts";
import type { Workflow } from "../../model/workflow.ts";
import type { ClusterContext } from "./context.ts";
import { isPending, withoutPending } from "./transitions.ts";

/** Gives a hook's scripts their access. It is called only if the hook has any. */
export type KubeconfigSource = () => Promise<Kubeconfig | undefined>;

/** Reads the hooks' workflows, so that a mistake in a late one stops the cycle before it starts. */
export async function prepareHooks(context: ClusterContext, hooks: Hook[]): Promise<void> {
  for (const hook of hooks) await loadHook(context, hook);
}

export async function runHook(
  context: ClusterContext,
  hook: Hook,
  kubeconfig?: KubeconfigSource,
): Promise<void> {
  const { cluster, effects, options, reporter } = context;
  if (options.skipHooks && cluster.hooks[hook].length > 0) {
    const message = hint`Skipping the ${hook} hook (${overrideName("skipHooks")})`;
    reporter.emit({ type: "notice", message });
  }
  for (const workflow of await loadHook(context, hook)) {
    await attempt(
      `Cannot finish the ${hook} hook`,
      async () => await effects.runWorkflow(hook, workflow, await kubeconfig?.()),
    );
  }
}

/** Runs the hook if it is pending. It stays pending until it has succeeded. */
export async function runPendingHook(
  context: ClusterContext,
  hook: Hook,
  kubeconfig?: KubeconfigSource,
): Promise<void> {
  if (!isPending(context.state.current, hook)) return;
  await runHook(context, hook, kubeconfig);
  await context.state.update((state) => withoutPending(state, hook));
}

function loadHook(
  { cluster, snapshot, options, once }: ClusterContext,
  hook: Hook,
): Promise<Workflow[]> {
  const entries = options.skipHooks ? [] : cluster.hooks[hook];
  return once(`hook ${cluster.name} ${hook}`, () =>
    attempt(
      `Cannot load the ${hook} hook`,
      () => Promise.all(entries.map((entry) => snapshot.files.workflow(entry, cluster))),
    ));
}
