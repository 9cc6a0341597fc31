// What the rules make of a repository and a cluster. None of it asks the engine.
import type { Live } from "./cluster.ts";
import { CONTAINER_OF, POLICY, THEIRS } from "./objects.ts";
import type { Entry, Repository, Tracked } from "./repository.ts";

/** The cluster and the state file at one moment. */
export interface Situation extends Live {
  tracked: Tracked[];
  knowsCluster: boolean;
}

/** A reason for an undisturbed run to fail. */
export interface Refusal {
  entry: Entry;
  reason:
    | "damaged"
    | "their release"
    | "no container"
    | "object is taken"
    | "untracked"
    | "unknown entry"
    | "volume"
    | Obstacle;
  key?: string;
}

/** Why an object may not be deleted, even if the user asks. */
export type Obstacle = "declared" | "theirs" | "protected" | "needed" | "occupied";

/** The entries whose records list the object, or a release that has it. */
export function trackersOf(key: string, { objects, releases, tracked }: Situation): string[] {
  const live = objects.get(key);
  return tracked.filter(({ entry, objects, release }) =>
    objects.some((it) => it.key === key && (it.uid ?? live?.uid) === live?.uid) ||
    (release && live?.release === entry && releases.get(entry)?.keys.has(key))
  ).map(({ entry }) => entry);
}

export function tracksRelease(name: string, { tracked }: Situation): boolean {
  return tracked.some(({ entry, release }) => entry === name && release);
}

/** `along` are the objects that would be deleted with it. */
export function obstacleTo(
  key: string,
  along: readonly string[],
  { objects }: Live,
  repository: Repository,
): Obstacle | undefined {
  const live = objects.get(key);
  // If it is missing now, its entry makes it first.
  if (repository.declarers(key).length > 0) return "declared";
  if (!live) return undefined;
  if (live.version === THEIRS) return "theirs";
  if (live.protection) return "protected";
  const inside = Object.keys(CONTAINER_OF).filter((other) => CONTAINER_OF[other] === key);
  if (inside.some((other) => repository.declarers(other).length > 0)) return "needed";
  // Consent gives up other people's objects, but not those that Hyve is keeping.
  const stays = (other: string): boolean => {
    const held = objects.get(other);
    if (!held || (live.consent && held.version === THEIRS)) return false;
    return held.protection !== undefined || !along.includes(other);
  };
  return inside.some(stays) ? "occupied" : undefined;
}

/** What stands in the way of Helm's deleting these objects of a release. */
export function obstaclesToHelm(
  name: string,
  keys: readonly string[],
  live: Live,
  repository: Repository,
): { key: string; reason: Obstacle }[] {
  return keys.flatMap((key) => {
    const object = live.objects.get(key);
    const isTaken = object && object.release !== name;
    const reason = obstacleTo(key, keys, live, repository) ?? (isTaken && "theirs");
    return reason ? [{ key, reason }] : [];
  });
}

/** Every reason that a run has to fail. That it does fail where it must is for the invariants. */
export function expectedRefusals(now: Situation, repository: Repository): Refusal[] {
  const unknown = repository.active.flatMap((entry): Refusal[] => {
    if (entry.damage) return [{ entry, reason: "damaged" }];
    const isTaken = entry.chart && now.releases.get(entry.name)?.theirs;
    return isTaken ? [{ entry, reason: "their release" }] : [];
  });
  const missing = repository.active.flatMap((entry) => missingContainers(entry, now, repository));
  const isAnyUnknown = unknown.length + missing.length > 0;
  return [
    ...unknown,
    ...missing,
    ...repository.active.filter(({ chart }) => chart)
      .flatMap((entry) => upgradeRefusals(entry, isAnyUnknown, now, repository)),
    ...repository.entries.filter(({ marked }) => marked)
      .flatMap((entry) => removalRefusals(entry, now, repository)),
  ];
}

function missingContainers(entry: Entry, now: Situation, repository: Repository): Refusal[] {
  const earlier = repository.active.slice(0, repository.active.indexOf(entry));
  return [...entry.keys].flatMap((key): Refusal[] => {
    const container = CONTAINER_OF[key];
    if (!container || now.objects.has(container)) return [];
    // Helm cannot install a custom resource together with its CRD.
    const providers = entry.chart && container === "crd" ? earlier : [...earlier, entry];
    const isProvided = providers.some(({ keys }) => keys.has(container));
    return isProvided ? [] : [{ entry, reason: "no container", key }];
  });
}

function upgradeRefusals(
  entry: Entry,
  isAnyUnknown: boolean,
  now: Situation,
  repository: Repository,
): Refusal[] {
  const taken = [...entry.keys].filter((key) => {
    const live = now.objects.get(key);
    const owner = live?.release ?? repository.declarers(key).find(({ chart }) => chart)!.name;
    return owner !== entry.name || live?.version === THEIRS;
  });
  const dropped = [...now.releases.get(entry.name)?.keys ?? []].filter((key) =>
    !entry.keys.has(key) && now.objects.get(key)?.protection !== POLICY
  );
  const isVolume = dropped.includes("data") && now.objects.get("data")?.consent === false;
  return [
    ...taken.map((key) => ({ reason: "object is taken" as const, key })),
    ...obstaclesToHelm(entry.name, dropped, now, repository),
    ...isVolume ? [{ reason: "volume" as const, key: "data" }] : [],
    ...isAnyUnknown && dropped.length > 0 ? [{ reason: "unknown entry" as const }] : [],
  ].map((refusal) => ({ entry, ...refusal }));
}

function removalRefusals(entry: Entry, now: Situation, repository: Repository): Refusal[] {
  const release = now.releases.get(entry.name);
  if (!now.tracked.some((it) => it.entry === entry.name)) {
    const exists = (entry.chart && release) ||
      [...entry.keys].some((key) => now.objects.has(key) && !repository.declarers(key).length);
    return exists ? [{ entry, reason: "untracked" }] : [];
  }
  if (!release || release.theirs || !tracksRelease(entry.name, now)) return [];
  return obstaclesToHelm(entry.name, [...release.keys], now, repository)
    .map((obstacle) => ({ entry, ...obstacle }));
}
