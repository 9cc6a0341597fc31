import { plan, reconcile } from "../../src/reconcile/mod.ts";
import type { Event } from "../../src/report/events.ts";
import { type Fault, type FaultProxy, faultProxy } from "../support/fault_proxy.ts";
import { InProcess, useQuickHelm } from "../support/in_process.ts";
import { type Plane, sandbox } from "../support/mod.ts";
import { Cluster, describeLive } from "./cluster.ts";
import { Dice } from "./dice.ts";
import { begin, randomEdit, resolve, type Scene } from "./edits.ts";
import { anotherCluster, randomFault } from "./faults.ts";
import * as rules from "./invariants.ts";
import { Objects } from "./objects.ts";
import { Repository } from "./repository.ts";
import { expectedRefusals, type Refusal, type Situation } from "./situation.ts";

const COMMON: Refusal["reason"][] = ["object is taken", "no container", "declared"];

/** How often each thing happened, over all histories. */
export type Tally = Map<string, number>;

/** Lives the history of one seed. If a rule is broken, it throws with all that happened. */
export async function live(seed: number, steps: number, plane: Plane, tally: Tally): Promise<void> {
  const helm = seed % 2 === 0 ? 4 : 3;
  await using box = await sandbox({ plane });
  await useQuickHelm(box, helm);
  await using proxy = await faultProxy(box);
  await using hyve = new InProcess(box);
  const objects = new Objects(box.namespace);
  using cluster = new Cluster(box, plane, objects);
  const repository = new Repository(box, objects);
  const history = new History(new Dice(seed), repository, cluster, objects, proxy, hyve, tally);
  try {
    for (let step = 1; step <= steps; step++) await history.step(step);
    if (Deno.env.has("MODEL_SEEDS")) console.log(`Seed ${seed}:\n${history.log.join("\n")}\n`);
  } catch (error) {
    const log = history.log.join("\n").replaceAll(box.namespace, "home");
    const reason = error instanceof Violation ? error.message : Deno.inspect(error);
    throw new Error(`Seed ${seed}, with Helm ${helm}:\n${log}\nSeed ${seed} failed: ${reason}`);
  } finally {
    // Each CRD makes discovery slower for the histories to come.
    await plane.api("DELETE", objects.path("crd")).catch(() => {});
  }
}

class Violation extends Error {}

class History {
  readonly log: string[] = [];
  readonly #ledger: rules.Ledger = new Set();
  #now: Situation = { objects: new Map(), releases: new Map(), tracked: [], knowsCluster: false };

  constructor(
    private readonly dice: Dice,
    private readonly repository: Repository,
    private readonly cluster: Cluster,
    private readonly objects: Objects,
    private readonly proxy: FaultProxy,
    private readonly hyve: InProcess,
    private readonly tally: Tally,
  ) {}

  /** Some edits, perhaps a disturbed run and second thoughts, and then an undisturbed run. */
  async step(number: number): Promise<void> {
    const { dice, repository } = this;
    this.log.push(`Step ${number}`);
    if (number === 1) begin({ dice, repository });
    else {
      if (dice.chance(90)) await this.#resolveRefusals(() => true);
      for (let count = 1 + dice.below(3); count > 0; count--) await this.#edit(randomEdit);
      // These would otherwise stop most runs before they get to delete anything.
      if (dice.chance(70)) await this.#resolveRefusals(({ reason }) => COMMON.includes(reason));
      if (dice.chance(8)) await this.#revertState();
    }
    if (this.#now.knowsCluster && dice.chance(8)) await this.#runElsewhere();
    if (dice.chance(this.#helmHasWork() ? 65 : 35)) {
      await this.#runDisturbed();
      if (dice.chance(35)) await this.#edit(randomEdit);
    }
    await this.#runUndisturbed(dice.chance(25));
    this.#count("steps");
  }

  async #edit(edit: (scene: Scene) => Promise<string>): Promise<void> {
    const { dice, repository, cluster } = this;
    this.log.push(`  ${await edit({ dice, repository, cluster, now: this.#now })}`);
    await this.#look();
  }

  async #resolveRefusals(matches: (refusal: Refusal) => boolean): Promise<void> {
    for (;;) {
      const refusal = expectedRefusals(this.#now, this.repository).find(matches);
      if (!refusal) return;
      await this.#edit((scene) => resolve(refusal, scene));
    }
  }

  /** Hyve no longer answers for what only the lost state knew. */
  async #revertState(): Promise<void> {
    const count = this.dice.pick([1, 1, 2, 3, Infinity, Infinity])!;
    await this.repository.revertState(count);
    this.log.push(count === Infinity ? "  lose the state" : `  revert the state by ${count}`);
    await this.#look();
    const known = this.#now.tracked.filter(({ release }) => !release).flatMap((it) => it.objects);
    for (const id of this.#ledger) {
      if (!known.some(({ uid }) => uid === id)) this.#ledger.delete(id);
    }
    this.#count("states lost or reverted");
  }

  async #runElsewhere(): Promise<void> {
    const { failed, writes, erased } = await this.#run(
      "run against another cluster",
      anotherCluster,
    );
    const hasWork = this.repository.entries.length + this.#now.tracked.length + erased.length > 0;
    this.#require(writes.map((write) => `another cluster got ${write}`));
    this.#require(hasWork && !failed ? ["the run passed against another cluster"] : []);
    this.#count("runs against another cluster");
  }

  async #runDisturbed(): Promise<void> {
    const { fault, hits } = randomFault(this.dice, this.#helmHasWork());
    await this.#run("disturbed run", fault, hits);
    if (hits.length > 0) this.#count("runs with a fault");
  }

  async #runUndisturbed(withDiff: boolean): Promise<void> {
    const expected = expectedRefusals(this.#now, this.repository);
    const diff = withDiff ? await this.#start("diff", plan) : undefined;
    this.#require(diff?.writes.map((write) => `the diff sent ${write}`) ?? []);
    const run = await this.#run("run");
    if (diff) this.#require(disagreements(diff, run));
    if (run.failed) {
      const { resource } = run.events.find(({ type }) => type === "error")!;
      const refusal = expected.find(({ entry }) => entry.name === resource);
      this.#require(refusal ? [] : ["the run failed, and the model knows no reason"]);
      return this.#count(`refusals (${refusal!.reason})`);
    }
    this.#count("runs that converged");
    if (this.dice.chance(50)) return;
    const { failed, writes, events } = await this.#run("second run");
    const hasDrift = events.some(({ type }) => type === "resource.drifted");
    this.#require(failed || hasDrift || writes.length > 0 ? [`it did not settle: ${writes}`] : []);
  }

  /** A real run, and the checks that hold for every one. */
  async #run(title: string, fault?: Fault, hits: string[] = []): Promise<rules.Run> {
    const { repository, objects } = this;
    const before = this.#now;
    const report = await this.#start(title, reconcile, fault);
    const erased = await repository.pull();
    const run = { ...report, before, after: await this.#look(), repository, objects, erased };
    const tracked = run.after.tracked.map(({ entry, objects, release }) =>
      `${entry}: ${release ? "release " : ""}[${objects.map((it) => it.key + (it.uid ? "" : "?"))}]`
    );
    this.log.push(...hits.map((hit) => `    fault: ${hit}`));
    if (title !== "second run") {
      this.log.push(`    live: ${describeLive(run.after)}`, `    state: ${tracked.join("; ")}`);
    }

    rules.enter(this.#ledger, run);
    this.#require([
      ...rules.nothingWrongIsDeleted(run),
      ...rules.adoptionIsAnnounced(run),
      ...rules.reportsAreTrue(run),
      ...run.failed ? [] : rules.leftoversAreExplained(this.#ledger, run),
      ...rules.nothingIsForgotten(this.#ledger, run),
    ]);
    this.#count("objects deleted", rules.deletedBy(run).length);
    return run;
  }

  async #start(title: string, command: typeof reconcile, fault?: Fault): Promise<rules.Report> {
    await this.repository.write();
    const [events, writes]: [Event[], string[]] = [[], []];
    this.proxy.fault = (request) => {
      if (request.write) writes.push(`${request.method} ${request.path}`);
      return fault?.(request);
    };
    this.log.push(`  ${title} of ${this.repository}`);
    const { failed } = await command(await this.hyve.engine((event) => events.push(event)));
    this.log.push(...events.flatMap(describeEvent).map((line) => `    ${line}`));
    return { failed, events, writes };
  }

  async #look(): Promise<Situation> {
    return this.#now = { ...await this.cluster.observe(), ...await this.repository.state() };
  }

  /** A guess, which only aims the faults. */
  #helmHasWork(): boolean {
    const { objects, releases } = this.#now;
    const charts = this.repository.active.filter(({ chart }) => chart);
    const differs = charts.some(({ name, keys }) =>
      releases.get(name)?.keys.symmetricDifference(keys).size !== 0 ||
      [...keys].some((key) => objects.get(key)?.version !== this.repository.version(key))
    );
    return differs || this.repository.entries.some((it) => it.marked && releases.has(it.name)) ||
      (this.repository.strict && releases.size > charts.length);
  }

  #require(violations: Iterable<string>): void {
    const all = [...violations];
    if (all.length > 0) throw new Violation(all.join("; "));
  }

  #count(what: string, more = 1): void {
    this.tally.set(what, (this.tally.get(what) ?? 0) + more);
  }
}

/** The diff lists the deletions that the run makes, and is refused those that the run is refused. */
function* disagreements(diff: rules.Report, run: rules.Run): Generator<string> {
  if (diff.failed && !run.failed) yield "the diff failed, and the run did not";
  // A diff warns of an entry that it cannot check before the earlier ones are applied.
  if (diff.failed || diff.events.some(({ type }) => type === "warning")) return;
  if (run.events.some((it) => it.type === "error" && it.code === "deletion-refused")) {
    yield "the run was refused a deletion, and the diff was not";
  }
  const [planned, made] = [diff, run].map(({ events }) =>
    rules.listedDeletions(events, "resource.removed", "resource.drifted").sort().join()
  );
  if (!run.failed && planned !== made) yield `the diff deletes [${planned}], the run [${made}]`;
}

function describeEvent(event: Event): string[] {
  if (event.type === "progress" || !("message" in event || "changes" in event)) return [];
  const text = "changes" in event
    ? event.changes.map(({ action, kind, name }) => `${action} ${kind} ${name}`).join(", ")
    : [event.message, "detail" in event && event.detail].filter(Boolean).join(": ");
  return [`${event.type} ${event.resource ?? ""}: ${text.replaceAll("\n", " ")}`];
}
