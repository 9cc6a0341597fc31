// What must hold after every run, disturbed or not. Each check yields what is wrong.
import type { Event } from "../../src/report/events.ts";
import { CONTAINER_OF, keyOf, type Objects, THEIRS } from "./objects.ts";
import type { Entry, Repository } from "./repository.ts";
import {
  obstaclesToHelm,
  obstacleTo,
  type Situation,
  trackersOf,
  tracksRelease,
} from "./situation.ts";

export interface Report {
  failed: boolean;
  events: Event[];
  /** The requests that changed something, or would have. */
  writes: string[];
}

export interface Run extends Report {
  before: Situation;
  after: Situation;
  repository: Repository;
  objects: Objects;
  /** The entries that it took out of the definition. */
  erased: Entry[];
}

/** The objects, by UID, and the releases, by name, that Hyve answers for. */
export type Ledger = Set<string>;

export function deletedBy({ before, after }: Run): string[] {
  return [...before.objects].filter(([key, { uid }]) => after.objects.get(key)?.uid !== uid)
    .map(([key]) => key);
}

/** Those that did not merely go with a container on the user's consent. */
export function deletedOnPurpose(run: Run): string[] {
  const deleted = deletedBy(run);
  return deleted.filter((key) => {
    const container = CONTAINER_OF[key] ?? "";
    return !(deleted.includes(container) && run.before.objects.get(container)!.consent);
  });
}

export function listedDeletions(events: Event[], ...types: Event["type"][]): string[] {
  return events.flatMap((it) => types.includes(it.type) && "changes" in it ? it.changes : [])
    .filter(({ action, apiVersion }) => action === "delete" && apiVersion).map(keyOf);
}

function isLeftBehind(what: string, { events }: Run): boolean {
  return events.some((it) => "message" in it && it.message.startsWith(`${what} is left alone`));
}

function isReleaseLeftBehind(name: string, run: Run): boolean {
  return isLeftBehind(`helm "${run.objects.home}/${name}"`, run);
}

function marked({ repository, erased }: Run): string[] {
  return [...repository.entries, ...erased].filter((it) => it.marked).map(({ name }) => name);
}

/** The entries of which the run said that they are in sync now. */
function confirmed({ events, repository }: Run): Entry[] {
  return repository.active.filter(({ name }) =>
    events.some(({ type, resource }) =>
      resource === name && (type === "resource.applied" || type === "resource.unchanged")
    )
  );
}

export function* nothingWrongIsDeleted(run: Run): Generator<string> {
  const { before, after, repository } = run;
  for (const key of deletedBy(run)) {
    if (repository.declarers(key).length > 0) yield `${key} was deleted, but is declared`;
    if (repository.active.some(({ damage }) => damage)) {
      yield `${key} was deleted while an entry could not be read`;
    }
  }
  for (const key of deletedOnPurpose(run)) {
    const { version, protection, consent } = before.objects.get(key)!;
    if (version === THEIRS) yield `${key} was deleted, but is someone else's`;
    if (protection) yield `${key} was deleted despite ${protection}`;
    const isPruned = trackersOf(key, before)
      .some((name) => repository.strict || marked(run).includes(name));
    const isDropped = repository.active.some(({ name, chart }) =>
      chart && before.releases.get(name)?.keys.has(key)
    );
    if (!isPruned && !isDropped) yield `${key} was deleted, and nobody asked for that`;
    else if (!isPruned && key === "data" && !consent) yield "an upgrade deleted the volume";
  }
  for (const [name, { theirs, revision }] of before.releases) {
    if (theirs && after.releases.get(name)?.revision !== revision) {
      yield `someone else's release ${name} was changed`;
    }
    const isAsked = tracksRelease(name, before) &&
      (repository.strict || marked(run).includes(name));
    if (!after.releases.has(name) && !isAsked) yield `release ${name} was uninstalled unasked`;
  }
}

export function* adoptionIsAnnounced(run: Run): Generator<string> {
  const announced = run.events.flatMap((it) => it.type === "resource.drifted" ? it.changes : [])
    .filter(({ note }) => note?.includes("adopt")).map(keyOf);
  for (const [key, { version }] of run.before.objects) {
    if (version !== THEIRS || (run.after.objects.get(key)?.version ?? THEIRS) === THEIRS) continue;
    if (run.repository.declarers(key).length === 0) yield `${key} was written to, undeclared`;
    else if (!announced.includes(key)) yield `${key} was adopted in silence`;
  }
}

export function* reportsAreTrue(run: Run): Generator<string> {
  const { failed, events, before, after, repository } = run;
  for (const { name, chart, keys, damage } of failed ? confirmed(run) : repository.active) {
    if (damage) yield `${name} passed, but its file is damaged`;
    for (const key of keys) {
      const version = after.objects.get(key)?.version ?? "missing";
      if (version !== repository.version(key)) yield `${name} passed, but ${key} is ${version}`;
    }
    const status = after.releases.get(name)?.status ?? "missing";
    if (chart && status !== "deployed") yield `${name} passed, but its release is ${status}`;
  }

  const listed = listedDeletions(events, "resource.removed", "resource.drifted");
  for (const key of failed ? listedDeletions(events, "resource.removed") : listed) {
    if (!deletedBy(run).includes(key)) yield `${key} was said to be deleted, and was not`;
  }
  for (const event of events) {
    const isEmpty = event.type === "resource.removed" && event.changes.length === 0;
    if (isEmpty && isReleaseLeftBehind(event.resource!, run)) {
      yield `${event.resource} was said to be removed, and was left alone`;
    }
    const keys = listedDeletions([event], event.type);
    if (new Set(keys).size < keys.length) yield `${event.resource} lists a deletion twice`;
  }
  for (const key of listedDeletions(events, "resource.orphaned")) {
    if (repository.declarers(key).length > 0) yield `${key} was called an orphan, but is declared`;
  }
  for (const key of failed ? [] : deletedOnPurpose(run)) {
    if (!listed.includes(key)) yield `${key} was deleted without a word`;
  }

  for (const { name, marked, chart, keys } of run.erased) {
    if (!marked) yield `${name} was erased without delete: true`;
    const isTracked = before.tracked.some(({ entry }) => entry === name);
    const release = after.releases.get(name);
    const isOurs = release && !release.theirs && (isTracked ? tracksRelease(name, before) : chart);
    if (isOurs && !isReleaseLeftBehind(name, run)) {
      yield `${name} was erased, but its release lives`;
    }
    for (const key of isTracked ? [] : keys) {
      const isSpokenFor = repository.declarers(key).length + trackersOf(key, before).length > 0;
      if (after.objects.has(key) && !isSpokenFor) yield `${name} was erased, but ${key} lives`;
    }
  }
}

/** Enters what the run made or adopted. */
export function enter(ledger: Ledger, run: Run): void {
  const { before, after } = run;
  for (const [key, { uid, version }] of after.objects) {
    const old = before.objects.get(key);
    const isWritten = old?.uid !== uid || old.version !== version;
    if (isWritten || confirmed(run).some(({ keys }) => keys.has(key))) ledger.add(uid);
  }
  for (const name of ledger) if (before.releases.get(name)?.theirs) ledger.delete(name);
  for (const [name, { revision }] of after.releases) {
    if (before.releases.get(name)?.revision !== revision) ledger.add(name);
  }
}

/** Strikes out what the run named as left behind. */
export function* nothingIsForgotten(ledger: Ledger, run: Run): Generator<string> {
  const { after, objects } = run;
  for (const [key, { uid, release = "" }] of after.objects) {
    if (!ledger.has(uid) || trackersOf(key, after).length > 0) continue;
    ledger.delete(uid);
    if (isLeftBehind(objects.describe(key), run) || isReleaseLeftBehind(release, run)) continue;
    yield `${key} is Hyve's, but neither tracked nor named as left behind`;
  }
  for (const name of after.releases.keys()) {
    if (!ledger.has(name) || tracksRelease(name, after)) continue;
    ledger.delete(name);
    yield `release ${name} is Hyve's, but is not tracked`;
  }
}

/** After a run that succeeded, what Hyve made and no entry declares has a reason to be there. */
export function* leftoversAreExplained(ledger: Ledger, run: Run): Generator<string> {
  const { before, after, repository, events } = run;
  const isAsked = (names: string[]): boolean =>
    repository.strict || (names.length > 0 && names.every((name) => marked(run).includes(name)));
  const orphaned = after.releases.keys().filter((name) =>
    !repository.active.some((entry) => entry.name === name && entry.chart)
  ).toArray();

  for (const name of orphaned.filter((name) => ledger.has(name))) {
    const keys = [...after.releases.get(name)!.keys];
    if (isAsked([name]) && obstaclesToHelm(name, keys, after, repository).length === 0) {
      yield `release ${name} should have been uninstalled`;
    }
  }
  for (const [key, { uid }] of after.objects) {
    if (!ledger.has(uid) || obstacleTo(key, [], after, repository)) continue;
    if (before.releases.values().some(({ kept }) => kept.includes(key))) continue;
    if (orphaned.some((name) => after.releases.get(name)!.keys.has(key))) continue;
    if (isAsked(trackersOf(key, before))) yield `${key} should have been deleted`;
    else if (!listedDeletions(events, "resource.orphaned").includes(key)) {
      yield `${key} is an orphan, and was not reported`;
    }
  }
  for (const { name } of repository.entries.filter((it) => it.marked)) {
    const isWarned = events.some(({ type, resource }) => type === "warning" && resource === name);
    if (!isWarned || before.tracked.some(({ entry }) => entry === name)) {
      yield `${name} still stands with delete: true`;
    }
  }
}
