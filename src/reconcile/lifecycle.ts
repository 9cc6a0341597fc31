import type { Kubeconfig } from "../kube/contract.ts";
import { explain, HyveError, Interrupted } from "../model/errors.ts";
import { hint, override } from "../model/hints.ts";
import { paramsHash } from "../model/hash.ts";
import { type ClusterState, emptyState } from "../model/state.ts";
import type { Status } from "../plugin/mod.ts";
import { decide, paramsDrift } from "./decide.ts";
import type { Effects, Provisioning } from "./effects.ts";
import { Hooks } from "./hooks.ts";
import * as record from "./record.ts";
import { reconcileResources } from "./resources.ts";
import type { Skipped } from "./run.ts";
import type { Site } from "./site.ts";

export type Ending = { state: "settled" | "gone" } | { state: "waiting"; reason: string } | Skipped;

/** One cycle of one cluster: ask its status, then do what that calls for. */
export class Lifecycle {
  readonly #hooks: Hooks;

  constructor(private readonly site: Site, private readonly effects: Effects) {
    this.#hooks = new Hooks(site, effects);
  }

  async run(): Promise<Ending> {
    const { site } = this;
    if (site.state.gone && site.unwanted) return await this.#forget();
    // The name has been given to a new cluster.
    if (site.state.gone) site.state = emptyState();
    if (await this.#resumeCreate()) return await this.#afterCreate();

    const status = this.#announce(await site.status());
    const { cluster, state, unwanted } = site;
    const decision = decide({
      cluster,
      state,
      status,
      unwanted,
      provisioned: await site.provisioned(),
    });
    if (decision.action === "refuse") {
      throw new HyveError(decision.problem.message, decision.problem);
    }
    const defined = record.withDefinition(state, cluster, await site.mgmtName());
    site.state = { ...defined, lastStatus: status };

    switch (decision.action) {
      case "create":
        return await site.run.unlessHalted(site, () => this.#create());
      case "converge":
        if (paramsDrift(cluster, site.state) !== "changed") return await this.#converge();
        return await site.run.unlessHalted(site, () => this.#converge());
      case "delete":
        return await site.run.unlessHalted(site, () => this.#delete(status));
      case "unregister":
        return await this.#unregister();
      case "forget":
        return await this.#forget();
      case "wait":
        return await this.#wait(status);
    }
  }

  async #create(): Promise<Ending> {
    const { site, effects } = this;
    await this.#require("create");
    await this.#hooks.prepare("beforeCreate", "onCreate", "afterCreate");
    const { driverOutputs, appliedResources } = site.state;
    // Expired credentials also give NOT_FOUND, and then the old outputs are still wanted.
    if (Object.keys({ ...driverOutputs, ...appliedResources }).length > 0) await effects.archive();
    await effects.save();
    await this.#hooks.settle("afterDelete");
    await this.#hooks.run("beforeCreate");
    await this.#store(record.withCreateStarted(site.state, paramsHash(site.cluster.params)));
    await this.#followCreate(() => effects.operate("create").then(() => true));
    return await this.#afterCreate();
  }

  async #resumeCreate(): Promise<boolean> {
    const { unfinishedCreate } = this.site.state;
    if (!unfinishedCreate || unfinishedCreate.failed) return false;
    // A management cluster that cannot be reached is no failure of a create that is still running.
    await this.site.call();
    return await this.#followCreate(() => this.effects.resumeCreate()) && !this.site.unwanted;
  }

  /** Records how a create ended. `create` says whether there was one. */
  async #followCreate(create: () => Promise<boolean>): Promise<boolean> {
    const created = await create().catch(async (error: unknown) => {
      if (!(error instanceof Interrupted)) {
        await this.#store(record.withCreateFailed(this.site.state));
      }
      throw error;
    });
    if (created) await this.#store(record.withCreateFinished(this.site.state));
    return created;
  }

  async #afterCreate(): Promise<Ending> {
    const status = await this.#statusAfter("create");
    if (status === "ACTIVE") return await this.#converge();
    if (status !== "FAILED") return await this.#wait(status);
    throw new HyveError("Create succeeded, but status is FAILED", {
      hint: "Look at the cluster with its provider's tools. The next run tries create again.",
    });
  }

  async #converge(): Promise<Ending> {
    const { site, effects } = this;
    const drift = paramsDrift(site.cluster, site.state);
    await this.#hooks.prepare(
      ...(["onCreate", "afterCreate"] as const).filter((hook) => record.owes(site.state, hook)),
      ...drift === "changed" ? ["preReconcile" as const] : [],
    );
    // A delete that did not take was called off.
    site.state = record.withoutOwed(site.state, "afterDelete");
    this.#reviewUnfinishedCreate();
    if (drift === "unknown") {
      site.state = record.withParamsHash(site.state, paramsHash(site.cluster.params));
    }
    await effects.save();

    const kubeconfig = await site.kubeconfig();
    await this.#hooks.settle("onCreate", kubeconfig);
    if (drift === "changed") await this.#scale(kubeconfig);
    await reconcileResources(site, effects, kubeconfig);
    await this.#hooks.settle("afterCreate", kubeconfig);
    return { state: "settled" };
  }

  #reviewUnfinishedCreate(): void {
    const { site } = this;
    if (site.run.options.acceptCreate) site.state = record.withCreateAccepted(site.state);
    if (!site.state.unfinishedCreate) return;
    site.reporter.emit({
      type: "warning",
      message:
        `The cluster is ACTIVE, but the create of ${site.state.unfinishedCreate.startedAt} ` +
        "did not finish, so parts of it or its outputs may be missing",
      hint: hint`Check it, then ${override("acceptCreate", site.name)}.`,
    });
  }

  async #scale(kubeconfig: Kubeconfig | undefined): Promise<void> {
    const { site } = this;
    await this.#hooks.run("preReconcile", kubeconfig);
    if ((await site.driver()).has("scale")) await this.effects.operate("scale");
    // The params of a cluster that Hyve only reaches say how to reach it, and auth has used them.
    else if (await site.provisioned()) {
      return site.reporter.emit({
        type: "warning",
        message: "Params changed, but the module has no scale operation, so they are not applied",
        hint: "Add a scale operation to the module, or undo the change.",
      });
    }
    await this.#store(record.withParamsHash(site.state, paramsHash(site.cluster.params)));
  }

  async #delete(status: Status): Promise<Ending> {
    const { site, effects } = this;
    await this.#require("delete");
    await this.#beforeDelete({ needsAuth: status === "ACTIVE" && !site.run.options.skipHooks });
    await effects.operate("delete");
    const after = await this.#statusAfter("delete");
    return after === "NOT_FOUND" ? await this.#forget() : await this.#wait(after);
  }

  async #unregister(): Promise<Ending> {
    await this.#beforeDelete({ needsAuth: false });
    return await this.#forget();
  }

  async #beforeDelete({ needsAuth }: { needsAuth: boolean }): Promise<void> {
    const { site } = this;
    await this.#hooks.prepare("onDelete", "afterDelete");
    await this.effects.save();
    const kubeconfig = await site.kubeconfig().catch((error: unknown) => {
      if (needsAuth || error instanceof Interrupted) throw error;
      site.reporter.emit({ type: "warning", ...explain("Going on without access", error).problem });
      return undefined;
    });
    await this.#hooks.run("onDelete", kubeconfig);
    await this.#store(record.withOwed(site.state, "afterDelete"));
  }

  async #forget(): Promise<Ending> {
    const { site } = this;
    await this.#hooks.settle("afterDelete");
    for (const resource of Object.keys(record.heldOutside(site.state))) {
      const message = "What it made outside the cluster is left in place, and no longer tracked";
      site.reporter.emit({ type: "warning", resource, message });
    }
    site.run.planner.signal.throwIfAborted();
    await this.effects.forget();
    return { state: "gone" };
  }

  async #wait(status: Status): Promise<Ending> {
    await this.effects.save();
    return { state: "waiting", reason: `status is ${status}` };
  }

  async #statusAfter(operation: "create" | "delete"): Promise<Status> {
    const status = await this.effects.statusAfter(operation);
    if (!this.effects.dryRun) this.#announce(status);
    await this.#store({ ...this.site.state, lastStatus: status });
    return status;
  }

  #announce(status: Status): Status {
    this.site.reporter.emit({ type: "cluster.status", status });
    return status;
  }

  async #require(operation: Provisioning): Promise<void> {
    if ((await this.site.driver()).has(operation)) return;
    throw new HyveError(`The module has no ${operation} operation`, {
      hint: `Add ${operation}.sh or ${operation}.yaml to it, or set its metadata.type to authOnly.`,
    });
  }

  #store(state: ClusterState): Promise<void> {
    this.site.state = state;
    return this.effects.save();
  }
}
