import type { Kubeconfig } from "../kube/contract.ts";
import type { ResourceEntry } from "../model/cluster.ts";
import { attempt, explain, forResource, Interrupted } from "../model/errors.ts";
import { describeObject, isContainer, isCrd } from "../model/objects.ts";
import type { KubeObject, ObjectRef } from "../plugin/mod.ts";
import { scoped } from "../report/events.ts";
import type { Surroundings } from "./context.ts";
import { Declared } from "./declared.ts";
import type { Effects } from "./effects.ts";
import { driftReason, heldBy, withHeld, withObjects } from "./inventory.ts";
import { Link } from "./link.ts";
import { type Observation, Observer } from "./observe.ts";
import { prune } from "./prune.ts";
import { refuseCollateral, reviewRefusals } from "./safeguards.ts";
import type { Site } from "./site.ts";

/** Applies the cluster's entries in order, up to the first that fails, and then prunes. */
export async function reconcileResources(
  site: Site,
  effects: Effects,
  kubeconfig: Kubeconfig | undefined,
): Promise<void> {
  const entries = site.cluster.resources;
  if (entries.length + Object.keys(site.state.appliedResources).length === 0) return;
  await using link = new Link(site, kubeconfig);
  if (entries.some((entry) => !entry.delete)) link.warmUp();
  try {
    await new ResourceLoop(link, effects).run();
  } finally {
    await effects.save();
  }
}

class ResourceLoop {
  readonly #site: Site;
  readonly #entries: ResourceEntry[];
  /** The latest good look at each entry. */
  readonly #seen = new Map<ResourceEntry, Observation>();
  /** What this cycle has applied so far, or in a dry run would have. */
  readonly #applied: Observation[] = [];
  readonly #written: ObjectRef[] = [];
  /** The entries that could not be rendered, and why. */
  readonly #unrendered = new Map<Observer, unknown>();
  #declared = new Declared([]);
  #crds: KubeObject[] = [];

  constructor(private readonly link: Link, private readonly effects: Effects) {
    this.#site = link.site;
    this.#entries = link.site.cluster.resources.filter((entry) => !entry.delete);
  }

  async run(): Promise<void> {
    const { reporter, run: { planner } } = this.#site;
    const { dryRun } = this.effects;
    let unchanged = 0;
    for (const observer of await this.#readAhead()) {
      planner.signal.throwIfAborted();
      const result = await forResource(observer.entry.name, () => this.#settle(observer));
      if (result === "unchanged") unchanged++;
    }
    // An entry that could not be read may declare anything.
    if (this.#seen.size === this.#entries.length) {
      const changed = new Set(this.#applied.map(({ entry }) => entry.name));
      await prune(this.link, this.effects, this.#declared, changed);
    }
    const drifted = this.#entries.length - unchanged;
    reporter.emit({ type: "resources.checked", dryRun, drifted, unchanged });
  }

  /** Looks at all entries at once, which finds a conflict between two before either is written. */
  async #readAhead(): Promise<Observer[]> {
    const observers = this.#entries.map((entry) => new Observer(entry, this.link));
    const renderings = await Promise.all(
      observers.map((observer) =>
        observer.render().then((it) => it?.objects ?? [], (error) => {
          this.#unrendered.set(observer, error);
          return [];
        })
      ),
    );
    this.#crds = renderings.flat().filter(isCrd);
    const earlier: KubeObject[] = [];
    const looks = observers.map((observer, at) => {
      const around = { ...this.#surroundings([...earlier]), readingAhead: true };
      earlier.push(
        ...renderings[at]!.filter((object) => this.effects.dryRun || isContainer(object)),
      );
      return observer.observe(around);
    });
    // One that fails is looked at again in its turn, and reported then.
    for (const look of await Promise.allSettled(looks)) {
      if (look.status === "fulfilled") this.#seen.set(look.value.entry, look.value);
    }
    this.#declared = new Declared([...this.#seen.values()]);
    return observers;
  }

  async #settle(first: Observer): Promise<"unchanged" | "drifted"> {
    const site = this.#site;
    const { entry } = first;
    const { emit } = scoped(site.reporter, { resource: entry.name });
    const { dryRun } = this.effects;
    const seen = this.#isStale(first) ? await this.#lookAgain(entry) : this.#seen.get(entry);
    const held = heldBy(site.state, entry.name);
    if (!seen) {
      emit({ type: "resource.drifted", dryRun, reason: "config changed", changes: [] });
      return "drifted";
    }
    const reason = driftReason(seen, held);
    if (!reason) {
      site.state = withHeld(site.state, entry.name, withObjects(seen, held!));
      emit({ type: "resource.unchanged" });
      return "unchanged";
    }
    await attempt(`Cannot apply resource "${entry.name}"`, async () => {
      this.#refuseBlindDeletion(seen);
      reviewRefusals(seen, dryRun ? this.#applied : undefined, emit);
      await refuseCollateral(seen, this.#declared, this.link);
      emit({ type: "resource.drifted", dryRun, reason, changes: seen.changes });
      await this.effects.apply(seen, this.link);
    });
    this.#applied.push(seen);
    for (const change of seen.changes) this.#written.push({ apiVersion: "", ...change });
    if (!dryRun) emit({ type: "resource.applied" });
    return "drifted";
  }

  /** What a release drops may have moved to an entry that cannot be read. */
  #refuseBlindDeletion({ changes }: Observation): void {
    const doomed = changes.find(({ action, apiVersion }) => action === "delete" && apiVersion);
    if (!doomed) return;
    const written = [...this.#written, ...changes.map((change) => ({ apiVersion: "", ...change }))];
    for (const [{ entry, footprint }, error] of this.#unrendered) {
      if (this.#seen.has(entry) || written.some((ref) => footprint.fetched(ref))) continue;
      throw explain(
        `It would delete ${describeObject(doomed)}, which another entry may declare`,
        error,
      );
    }
  }

  /** How the entry stands now that those before it are applied; unknown only in a dry run. */
  async #lookAgain(entry: ResourceEntry): Promise<Observation | undefined> {
    const observer = new Observer(entry, this.link);
    const planned = this.effects.dryRun
      ? this.#applied.flatMap((it) => [...it.namespaces, ...it.objects, ...it.plan?.crds ?? []])
      : [];
    const seen = await observer.observe(this.#surroundings(planned))
      .catch((error) => this.#excuse(observer, error));
    if (!seen) return void this.#seen.delete(entry);
    this.#seen.set(entry, seen);
    this.#declared = new Declared([...this.#seen.values()]);
    return seen;
  }

  #isStale({ entry, footprint }: Observer): boolean {
    const seen = this.#seen.get(entry);
    if (!seen) return true;
    if (this.#applied.length === 0) return false;
    if (seen.refusals.length > 0) return true;
    if (this.effects.dryRun) {
      // Nothing has changed, but more is now known to be on its way.
      return seen.changes.length > 0 &&
        this.#applied.some(({ plan, objects, namespaces }) =>
          namespaces.length > 0 || (plan && [...objects, ...plan.crds ?? []].some(isContainer))
        );
    }
    return this.#applied.some(({ plan }) => plan) ||
      footprint.isAffectedBy(this.#written);
  }

  /** A dry run skips hooks and writes, so it cannot hold against an entry what those may provide. */
  #excuse({ entry, footprint }: Observer, error: unknown): undefined {
    const { cluster: { hooks }, state, imagined, reporter } = this.#site;
    const hooksSkipped = (imagined || state.owedHooks?.includes("onCreate")) &&
      hooks.onCreate.length + hooks.beforeCreate.length > 0;
    const readsWhatIsPlanned = this.#written.some((ref) => footprint.fetched(ref));
    const isExcused = this.effects.dryRun && (hooksSkipped || readsWhatIsPlanned);
    if (!isExcused || error instanceof Interrupted) throw error;
    const { problem } = explain("Not verified, since it may need what comes before it", error);
    reporter.emit({ type: "warning", resource: entry.name, ...problem });
    return undefined;
  }

  #surroundings(expected: KubeObject[]): Surroundings {
    const released = this.#applied.flatMap(({ plan, objects }) =>
      plan ? [...objects, ...plan.crds ?? []] : []
    );
    const declared = [...this.#crds, ...released.filter(isCrd)];
    return { declared, expected, verifyCreates: this.effects.dryRun };
  }
}
