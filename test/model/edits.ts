// What happens between two runs. An edit says what it did, or gives nothing if it does not apply.
import type { Cluster } from "./cluster.ts";
import type { Dice } from "./dice.ts";
import { CONTAINER_OF, isContainer, KEYS, POLICY, PRUNE, THEIRS } from "./objects.ts";
import { type Entry, ENTRY_NAMES, type Repository } from "./repository.ts";
import type { Refusal, Situation } from "./situation.ts";

export interface Scene {
  dice: Dice;
  repository: Repository;
  cluster: Cluster;
  now: Situation;
}

type Done = string | undefined;
type Edit = (scene: Scene) => Done | Promise<Done>;

/** Most objects, spread over a few entries, with each container ahead of what it holds. */
export function begin({ dice, repository }: Pick<Scene, "dice" | "repository">): void {
  const entries: Entry[] = ENTRY_NAMES.slice(0, 3)
    .map((name) => ({ name, chart: dice.chance(45), keys: new Set() }));
  for (const key of KEYS) {
    const first = entries.findIndex(({ keys }) => keys.has(CONTAINER_OF[key] ?? ""));
    const from = key === "widget" && entries[first]!.chart ? first + 1 : Math.max(first, 0);
    dice.pick(entries.slice(from))?.keys.add(key);
  }
  repository.entries = entries.filter(({ keys }) => keys.size > 0);
  repository.strict = dice.chance(50);
}

function freeName({ dice, repository }: Scene): string | undefined {
  return dice.pick(ENTRY_NAMES.filter((it) => !repository.entries.some(({ name }) => name === it)));
}

function someEntry(scene: Scene): Entry | undefined {
  const { dice, repository } = scene;
  const name = (repository.active.length < 2 || dice.chance(20)) && freeName(scene);
  if (!name) return dice.pick(repository.active);
  repository.entries.push({ name, chart: dice.chance(45), keys: new Set() });
  return repository.entries.at(-1);
}

function takeOut(key: string, entry: Entry, repository: Repository): string {
  entry.keys.delete(key);
  if (entry.keys.size === 0 && !entry.chart) repository.remove(entry);
  return `take ${key} out of ${entry.name}`;
}

function ofEntry(change: (entry: Entry, scene: Scene) => Done): Edit {
  return (scene) => {
    const entry = scene.dice.pick(scene.repository.active);
    return entry && change(entry, scene);
  };
}

function ofDeclared(change: (key: string, entry: Entry, scene: Scene) => Done): Edit {
  return ofEntry((entry, scene) => {
    const key = scene.dice.pick([...entry.keys]);
    return key && change(key, entry, scene);
  });
}

/** Of a live object that is not someone else's. */
function ofLive(keys: string[], change: (key: string, cluster: Cluster) => Promise<string>): Edit {
  return ({ dice, now, cluster }) => {
    const key = dice.pick(keys.filter((it) => (now.objects.get(it)?.version ?? THEIRS) !== THEIRS));
    return key && change(key, cluster);
  };
}

async function annotate(key: string, value: string, cluster: Cluster): Promise<string> {
  await cluster.patch(key, { annotations: { [PRUNE]: value } });
  return `annotate ${key} with prune: ${value}`;
}

const add: Edit = (scene) => {
  const { dice, repository, now } = scene;
  const isShared = dice.chance(15);
  const keys = KEYS.filter((key) => {
    const container = CONTAINER_OF[key];
    return isShared === repository.declarers(key).length > 0 &&
      (!container || now.objects.has(container));
  }).filter((_, at) => at === 0 || dice.chance(isShared ? 0 : 40));
  const entry = keys.length > 0 ? someEntry(scene) : undefined;
  for (const key of keys) entry?.keys.add(key);
  return entry && `add ${keys} to ${entry.name}`;
};

const move = ofDeclared((key, from, scene) => {
  const to = someEntry(scene)!;
  if (to === from) return undefined;
  to.keys.add(key);
  return `${takeOut(key, from, scene.repository)} and put it in ${to.name}`;
});

const change = ofDeclared((key, _, { repository: { versions } }) => {
  versions.set(key, (versions.get(key) ?? 0) + 1);
  return `change ${key}`;
});

const keep = ofDeclared((key, _, { repository: { kept } }) => {
  if (!kept.delete(key)) kept.add(key);
  return `${kept.has(key) ? "give" : "no longer give"} ${key} the policy keep`;
});

const rename = ofEntry((entry, scene) => {
  const [old, name] = [entry.name, freeName(scene)];
  entry.name = name ?? old;
  return name && `rename ${old} to ${name}`;
});

const convert = ofEntry((entry) => {
  if (entry.keys.size === 0 || entry.damage) return undefined;
  entry.chart = !entry.chart;
  return `make ${entry.name} a ${entry.chart ? "chart" : "manifest"}`;
});

const breakFile = ofEntry((entry) => {
  entry.damage = "typo";
  return `break ${entry.name}`;
});

/** A chart may render nothing, as when its values are emptied. An empty manifest is a mistake. */
const empty = ofEntry((entry) => {
  if (entry.chart) entry.keys.clear();
  else entry.damage = "empty";
  return `empty ${entry.name}`;
});

const mark = ofEntry((entry) => {
  entry.marked = true;
  return `set delete: true on ${entry.name}`;
});

const remove = ofEntry((entry, { repository }) => {
  repository.remove(entry);
  return `take ${entry.name} out of the list`;
});

const markOrphan: Edit = (scene) => {
  const name = freeName(scene);
  if (!name || !scene.now.tracked.some(({ entry }) => entry === name)) return undefined;
  const entry: Entry = { name, chart: false, keys: new Set(), damage: "empty", marked: true };
  scene.repository.entries.push(entry);
  return `put back ${name} with delete: true`;
};

const reorder: Edit = ({ repository }) => {
  repository.entries.reverse();
  return "reverse the entries";
};

const toggleStrict: Edit = ({ repository }) => {
  repository.strict = !repository.strict;
  return `turn strict ${repository.strict ? "on" : "off"}`;
};

const plantInside: Edit = async ({ dice, now: { objects }, cluster }) => {
  const key = dice.pick(
    ["their-data", "their-widget"]
      .filter((it) => !objects.has(it) && objects.has(CONTAINER_OF[it]!)),
  );
  if (key) await cluster.plant(key);
  return key && `someone makes ${key}`;
};

/** Under a name that entries use, and in place of Hyve's object if there is one. */
const plantNamesake: Edit = async ({ dice, now: { objects }, cluster }) => {
  const key = dice.pick(KEYS)!;
  const container = CONTAINER_OF[key];
  if (container ? !objects.has(container) : isContainer(key) && objects.has(key)) return undefined;
  if (objects.has(key)) await cluster.delete(key);
  await cluster.plant(key);
  return `someone makes their own ${key}`;
};

/** Often the user, who cannot know, then asks for the release of that name to be deleted. */
const plantRelease: Edit = async ({ dice, now: { releases }, cluster, repository }) => {
  const name = dice.pick([...ENTRY_NAMES, ...releases.keys(), ...releases.keys()])!;
  if (releases.get(name)?.theirs) return undefined;
  if (releases.has(name)) await cluster.uninstall(name);
  await cluster.install(name);
  const entry = repository.entries.find((it) => it.name === name && it.chart);
  if (entry && dice.chance(50)) entry.marked = true;
  return `someone installs their own release ${name}`;
};

const EDITS: [weight: number, Edit][] = [
  [20, add],
  [8, move],
  [10, ofDeclared((key, entry, { repository }) => takeOut(key, entry, repository))],
  [7, change],
  [2, keep],
  [2, rename],
  [3, convert],
  [2, breakFile],
  [3, empty],
  [12, mark],
  [4, remove],
  [6, markOrphan],
  [2, reorder],
  [5, toggleStrict],
  [8, plantInside],
  [4, plantNamesake],
  [4, plantRelease],
  [1, ofLive(KEYS, (key, cluster) => annotate(key, "disabled", cluster))],
  [1, ofLive(["space", "crd", "data"], (key, cluster) => annotate(key, "enabled", cluster))],
  [
    2,
    ofLive(KEYS, async (key, cluster) => {
      await cluster.patch(key, { labels: { version: "edited" } });
      return `edit ${key} by hand`;
    }),
  ],
  [
    2,
    ofLive(KEYS.filter((key) => !isContainer(key)), async (key, cluster) => {
      await cluster.delete(key);
      return `delete ${key} by hand`;
    }),
  ],
];

export async function randomEdit(scene: Scene): Promise<string> {
  for (;;) {
    const done = await scene.dice.weighted(EDITS)(scene);
    if (done) return done;
  }
}

/** Does what a user would do about a refusal, so that the history goes on. */
export async function resolve({ entry, reason, key = "" }: Refusal, scene: Scene): Promise<string> {
  const { repository, cluster, now } = scene;
  switch (reason) {
    case "unknown entry":
      throw new Error("The entry that is unknown comes first, and is resolved first");
    case "damaged":
      entry.damage = undefined;
      return `repair ${entry.name}`;
    case "their release":
      await cluster.uninstall(entry.name);
      return `they uninstall their release ${entry.name}`;
    case "no container":
    case "object is taken":
      return takeOut(key, entry, repository);
    case "untracked":
      entry.marked = false;
      return `take delete: true off ${entry.name}`;
    case "declared":
      return takeOut(key, repository.declarers(key)[0]!, repository);
    case "needed": {
      const inside = KEYS.find((it) => CONTAINER_OF[it] === key)!;
      return takeOut(inside, repository.declarers(inside)[0]!, repository);
    }
    case "theirs":
      await cluster.delete(key);
      return `they delete ${key}`;
    case "protected":
      await cluster.patch(key, { annotations: { [PRUNE]: null, [POLICY]: null } });
      return `take the protection off ${key}`;
    case "occupied":
    case "volume":
      if (!now.objects.get(key)!.consent) return await annotate(key, "enabled", cluster);
      await cluster.delete(key);
      return `delete ${key} by hand`;
  }
}
