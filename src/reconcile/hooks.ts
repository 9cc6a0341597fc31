import type { Kubeconfig } from "../kube/contract.ts";
import type { Hook } from "../model/cluster.ts";
import { attempt } from "../model/errors.ts";
import { hint, overrideName } from "../model/hints.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Effects } from "./effects.ts";
import { owes, withoutOwed } from "./record.ts";
import type { Site } from "./site.ts";

/** A cluster's hooks during one cycle. */
export class Hooks {
  readonly #workflows = new Map<Hook, Promise<Workflow[]>>();

  constructor(private readonly site: Site, private readonly effects: Effects) {}

  /** Reads their workflows, so that a mistake in a late one stops the cycle before it starts. */
  async prepare(...hooks: Hook[]): Promise<void> {
    for (const hook of hooks) await this.#load(hook);
  }

  async run(hook: Hook, kubeconfig?: Kubeconfig): Promise<void> {
    const { cluster, reporter, run } = this.site;
    if (run.options.skipHooks && cluster.hooks[hook].length > 0) {
      const message = hint`Skipping the ${hook} hook (${overrideName("skipHooks")})`;
      reporter.emit({ type: "notice", message });
    }
    for (const workflow of await this.#load(hook)) {
      await attempt(
        `Cannot finish the ${hook} hook`,
        () => this.effects.runWorkflow(hook, workflow, kubeconfig),
      );
    }
  }

  /** Runs the hook if it is owed. It stays owed until it has succeeded. */
  async settle(hook: Hook, kubeconfig?: Kubeconfig): Promise<void> {
    if (!owes(this.site.state, hook)) return;
    await this.run(hook, kubeconfig);
    this.site.state = withoutOwed(this.site.state, hook);
    await this.effects.save();
  }

  #load(hook: Hook): Promise<Workflow[]> {
    const { cluster, run: { planner, options } } = this.site;
    const entries = options.skipHooks ? [] : cluster.hooks[hook];
    return this.#workflows.getOrInsertComputed(hook, () =>
      attempt(
        `Cannot load the ${hook} hook`,
        () => Promise.all(entries.map((entry) => planner.definitions.workflow(entry, cluster))),
      ));
  }
}
