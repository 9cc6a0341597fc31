import type { Json, Sandbox } from "../support/mod.ts";
import { keyOf, KEYS, type Objects, POLICY } from "./objects.ts";

const STATE = "cluster-state/dev.state.yaml";

export const ENTRY_NAMES = ["a", "b", "c", "d"];

export interface Entry {
  name: string;
  chart: boolean;
  keys: Set<string>;
  /** Its file has a typo, or its manifest is empty. It still means to declare `keys`. */
  damage?: "typo" | "empty";
  /** It has `delete: true`. */
  marked?: boolean;
}

/** What the state file lists under one entry's name. */
export interface Tracked {
  entry: string;
  objects: { key: string; uid?: string }[];
  release: boolean;
}

/** What the user has written. */
export class Repository {
  entries: Entry[] = [];
  strict = false;
  readonly versions = new Map<string, number>();
  /** The objects that are declared with Helm's annotation to keep them. */
  readonly kept = new Set<string>();
  /** Every state that a run has left, as git would have them. */
  readonly #states: string[] = [];

  constructor(private readonly box: Sandbox, private readonly objects: Objects) {}

  get active(): Entry[] {
    return this.entries.filter(({ marked }) => !marked);
  }

  declarers(key: string): Entry[] {
    return this.active.filter(({ keys }) => keys.has(key));
  }

  version(key: string): string {
    return `v${this.versions.get(key) ?? 0}`;
  }

  remove(entry: Entry): void {
    this.entries = this.entries.filter((other) => other !== entry);
  }

  async write(): Promise<void> {
    for (const entry of this.entries) {
      const { name, chart } = entry;
      await this.box.write({
        [`${name}/templates/all.yaml`]: this.#text(entry),
        ...chart && { [`${name}/Chart.yaml`]: { apiVersion: "v2", name: "app", version: "1.0.0" } },
      });
    }
    await this.box.write({ "hyve.yaml": { reconcile: { strictResourceDelete: this.strict } } });
    await this.box.cluster("dev", {
      resources: this.entries.map(({ name, chart, marked }) => ({
        name,
        ...chart ? { helm: { chart: `./${name}` } } : { source: `./${name}/templates/all.yaml` },
        delete: marked,
      })),
    });
  }

  /** Takes in what a run has changed, and gives the entries that it took out of the definition. */
  async pull(): Promise<Entry[]> {
    const state = this.box.exists(STATE) && await this.box.read(STATE);
    if (state && state !== this.#states.at(-1)) this.#states.push(state);
    const { spec } = await this.box.readYaml("clusters/dev.yaml");
    const names = (spec.resources ?? []).map(({ name }: Json) => name);
    const erased = this.entries.filter(({ name }) => !names.includes(name));
    erased.forEach((entry) => this.remove(entry));
    return erased;
  }

  /** Goes back by `count` states. Before the first there is none. */
  async revertState(count: number): Promise<void> {
    const earlier = this.#states.at(-1 - count);
    if (earlier) await this.box.write({ [STATE]: earlier });
    else if (this.box.exists(STATE)) await this.box.remove(STATE);
  }

  async state(): Promise<{ tracked: Tracked[]; knowsCluster: boolean }> {
    const state = this.box.exists(STATE) ? await this.box.state("dev") : {};
    const tracked = Object.entries<Json>(state.appliedResources ?? {}).map(([entry, record]) => {
      const inventories: Json[] = [record, ...record.replaced ?? []];
      const objects = inventories.flatMap(({ objects = [] }) => objects)
        .map((ref) => ({ key: keyOf(ref), uid: ref.uid }));
      return { entry, objects, release: inventories.some(({ receipt }) => receipt) };
    });
    return { tracked, knowsCluster: "identity" in state };
  }

  toString(): string {
    const entries = this.entries.map(({ name, chart, keys, damage, marked }) =>
      [`${name}:`, chart ? "chart" : "manifest", `[${[...keys]}]`, damage, marked && "delete"]
        .filter(Boolean).join(" ")
    );
    return [...entries, ...this.strict ? ["strict"] : []].join("; ");
  }

  #text({ keys, damage, chart }: Entry): string {
    if (damage === "empty") return "";
    const documents = KEYS.filter((key) => keys.has(key)).map((key) => {
      const annotations = this.kept.has(key) ? { [POLICY]: "keep" } : undefined;
      // Indented, since two braces in a row would be Helm's.
      return JSON.stringify(this.objects.object(key, this.version(key), annotations), null, 1);
    });
    if (damage === "typo") documents.push(chart ? "{{ nothing }}" : "kind: [");
    return documents.map((text) => `${text}\n`).join("---\n");
  }
}
