import type { IgnoreRule } from "./public_types.ts";
import type { EnvSource } from "./env_from.ts";
import type { Location } from "./errors.ts";
import type { Insertions } from "./profiles/insertions.ts";
import type { ClusterState } from "./state.ts";

export const HOOKS = [
  "beforeCreate",
  "onCreate",
  "afterCreate",
  "onDelete",
  "afterDelete",
  "preReconcile",
] as const;
export type Hook = typeof HOOKS[number];

/** A workflow of the repository, or one in a source. */
export type HookEntry = { name: string } | { source: string; path?: string };

export interface DriverReference {
  source: string;
  /** As written; absent means `latest`. */
  version?: string;
}

/** An entry that has only a name reads as `source: resource:<name>`. */
export const NAMED_RESOURCE_PREFIX = "resource:";

/** One item of `spec.resources`. */
export interface ResourceEntry {
  name: string;
  /** The key that selects the kind, such as `helm`. */
  kind: string;
  /** The value under that key, parsed by the kind's schema. With `delete`, `undefined` if invalid. */
  spec: unknown;
  /** It is marked to leave the definition, by `delete: true` or by `forget: true`. */
  delete: boolean;
  /** With `delete`: what it made is left in place. */
  forget?: boolean;
  /** It is checked, and nothing of it is written or removed. */
  pause?: boolean;
  namespace?: string;
  values?: Record<string, string>;
  ignore: IgnoreRule[];
  wait: boolean;
  /** Workloads such as `Deployment/web`, to restart when the data of its Secret changes. */
  restart?: string[];
  timeoutMs?: number;
  location?: Location;
  /** A profile declares it, or a var marks it, so it is never taken out of the definition. */
  inherited?: boolean;
  insertions?: Insertions;
  /** Set if it refers to outputs. Until then, a stand-in takes their place, or it has no `spec`. */
  withOutputs?(outputs: Readonly<Record<string, string>>): ResourceEntry;
}

/** A definition of either dialect, checked and in one shape. */
export interface Cluster {
  name: string;
  labels: Record<string, string>;
  region: string;
  /** Absent only for a `primary`. */
  driver?: DriverReference;
  params: Record<string, string>;
  /** All that it inherits from, in the order in which they apply. Absent if there are none. */
  profiles?: string[];
  /** In order: a later source wins. */
  envFrom: EnvSource[];
  hooks: Record<Hook, HookEntry[]>;
  resources: ResourceEntry[];
  delete: boolean;
  pause: boolean;
  expiresAt?: Date;
  dependsOn: string[];
  mgmtCluster?: string;
  runnerImage?: string;
  /** `access.method: primary`: the cluster that hosts the controller. */
  primary: boolean;
  /** State that the older dialect kept in the definition. A state file overrides it. */
  inlineState?: ClusterState;
  /** Where it is defined, for messages: a path from the repository's root, or an object's name. */
  origin: string;
  /** Its definition is gone, and this was rebuilt from its state. */
  orphan?: boolean;
}

/** Marked for deletion, or expired. */
export function isDeleting({ delete: marked, expiresAt, pause }: Cluster, now: Date): boolean {
  return !pause && (marked || (expiresAt !== undefined && expiresAt <= now));
}
