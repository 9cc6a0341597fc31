import type { Kubeconfig } from "../kube/contract.ts";
import type { Hook } from "../model/cluster.ts";
import { canonicalJson } from "../model/hash.ts";
import type { ClusterState } from "../model/state.ts";
import type { Workflow } from "../model/workflow.ts";
import type { OperationCall } from "../module/contract.ts";
import type { Status } from "../plugin/mod.ts";
import { applyEntry } from "./apply.ts";
import type { Effects, Provisioning } from "./effects.ts";
import type { Link } from "./link.ts";
import type { Observation } from "./observe.ts";
import type { Engine } from "./ports.ts";
import { withOutput } from "./record.ts";
import { type Removal, removeHoldings } from "./remove.ts";
import type { Site } from "./site.ts";
import { runWorkflowOn } from "./workflows.ts";

/** The effects of a real run, for a site whose state is loaded and not yet changed. */
export class Performer implements Effects {
  readonly dryRun = false;
  #stored: ClusterState;
  #saving: Promise<unknown> = Promise.resolve();
  #archived = false;

  constructor(private readonly engine: Engine, private readonly site: Site) {
    this.#stored = site.state;
  }

  save(): Promise<void> {
    const saved = this.#saving.then(async () => {
      const { name, state } = this.site;
      if (isSameState(state, this.#stored)) return;
      await this.engine.state.save(name, state);
      this.#stored = state;
    });
    this.#saving = saved.catch(() => {});
    return saved;
  }

  async archive(): Promise<void> {
    if (this.#archived) return;
    const place = await this.engine.state.archive(this.site.name);
    this.#archived = true;
    if (place) {
      this.site.reporter.emit({
        type: "notice",
        message: `Kept a copy of the old state: ${place}`,
      });
    }
  }

  operate(operation: Provisioning): Promise<void> {
    const { site } = this;
    return site.run.inTurn(async () => {
      const call = operation === "create" ? await this.#createCall() : await site.call();
      const driver = await site.driver();
      await site.step({ step: operation }, () => driver.run(operation, call));
    });
  }

  async resumeCreate(): Promise<boolean> {
    const attempt = this.site.state.unfinishedCreate?.attempt;
    if (attempt === undefined) return false;
    return await (await this.site.driver()).resumeCreate({ ...await this.#createCall(), attempt });
  }

  statusAfter(): Promise<Status> {
    return this.site.askStatus();
  }

  runWorkflow(hook: Hook, workflow: Workflow, kubeconfig: Kubeconfig | undefined): Promise<void> {
    const { site } = this;
    const onOutput = hook === "beforeCreate" ? this.#storeOutput : undefined;
    return site.run.inTurn(async () => {
      await site.step(
        { step: hook, workflow: workflow.metadata.name },
        () => runWorkflowOn(site.run, workflow, { site, hook, kubeconfig, onOutput }),
      );
    });
  }

  async forget(): Promise<void> {
    const { engine, site } = this;
    // A state that outlives its definition must not look like a cluster that still exists.
    site.state = { ...site.state, gone: true };
    await this.archive();
    await this.save();
    if (!site.orphan) await engine.definitions.forget(site.cluster);
    await engine.state.remove(site.name);
  }

  apply(observation: Observation, link: Link): Promise<void> {
    return applyEntry(observation, link, () => this.save());
  }

  remove(removal: Removal, link: Link): Promise<void> {
    return removeHoldings(removal, link);
  }

  dropEntry(name: string): Promise<void> {
    return this.engine.definitions.dropEntry(this.site.cluster, name);
  }

  async #createCall(): Promise<OperationCall> {
    const attempt = this.site.state.unfinishedCreate?.attempt;
    return { ...await this.site.call(), attempt, onOutput: this.#storeOutput };
  }

  readonly #storeOutput = (key: string, value: string): Promise<void> => {
    this.site.state = withOutput(this.site.state, key, value);
    return this.save();
  };
}

/** Inventories are large and rarely change, so their entries are compared by identity. */
function isSameState(one: ClusterState, other: ClusterState): boolean {
  const rest = (state: ClusterState): string =>
    canonicalJson({ ...state, appliedResources: Object.keys(state.appliedResources) });
  return rest(one) === rest(other) &&
    Object.entries(one.appliedResources).every(([name, held]) =>
      held === other.appliedResources[name]
    );
}
