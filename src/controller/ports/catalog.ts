import { parseCluster } from "../../input/cluster.ts";
import { type Cluster, HOOKS } from "../../model/cluster.ts";
import { HyveError, type Problem, problemsOf } from "../../model/errors.ts";
import type { Registry } from "../../plugin/registry.ts";
import type { DefinitionSet } from "../../reconcile/ports.ts";
import { isLocal } from "../../source/address.ts";
import { candidates, ENVIRONMENT_LABEL, keyOf } from "../objects/names.ts";
import { asDocument, type CustomObject } from "../objects/schemas.ts";
import type { Settings } from "../settings.ts";
import { profilesOf } from "./profiles.ts";

/** The objects of all namespaces. */
interface Watched {
  definitions: Iterable<CustomObject>;
  /** By `namespace/name`. */
  profiles: ReadonlyMap<string, CustomObject>;
}

interface Parsed {
  cluster?: Cluster;
  problems: readonly Problem[];
  warnings: Problem[];
  /** The Profiles that it read or looked for, by name. */
  profiles: Map<string, CustomObject | undefined>;
}

/** The watch replaces an object when it changes, so each version is parsed once, until one of its Profiles changes. */
const parsed = new WeakMap<CustomObject, Parsed & { registry: Registry }>();

/** The clusters that one object's cycle may know of: its namespace's, and perhaps the host. */
export class Catalog {
  /** The namespace's objects by name, with the cycle's own as it was just read. */
  readonly objects = new Map<string, CustomObject>();
  /** Absent when the cycle's own definition cannot be used. */
  readonly own: Cluster | undefined;
  /** The Profiles that the cycle's own definition read or looked for, by name. */
  readonly profiles: ReadonlyMap<string, CustomObject | undefined>;
  readonly isTenant: boolean;
  readonly mayUseHost: boolean;
  readonly #hosts = new Map<string, Cluster>();
  readonly #set: DefinitionSet = { clusters: [], broken: [], warnings: [] };
  readonly #clusters = new Map<string, Cluster>();

  constructor(
    own: CustomObject,
    { definitions: all, profiles }: Watched,
    private readonly homeNamespace: string,
    { config, registry }: Settings,
  ) {
    const { namespace, name: ownName } = own.metadata;
    this.isTenant = namespace !== homeNamespace;
    this.mayUseHost = !this.isTenant || config.organizationsMayUseHostCluster;
    for (const object of all) {
      if (object.metadata.namespace === namespace) this.objects.set(object.metadata.name, object);
      else if (object.metadata.namespace === homeNamespace) {
        this.#addHost(parse(object, profiles, registry));
      }
    }
    this.objects.set(ownName, own);
    for (const [name, object] of this.objects) {
      const { cluster, problems, warnings } = parse(object, profiles, registry);
      const refusal = cluster && this.isTenant ? this.#refusal(cluster) : undefined;
      if (cluster && !refusal) this.#clusters.set(name, cluster);
      else {this.#set.broken.push({
          name,
          origin: keyOf(object),
          problems: refusal ? [refusal] : problems,
        });}
      if (name === ownName) {
        this.#set.warnings = warnings.map((problem) => ({ cluster: name, problem }));
      }
    }
    this.#set.clusters = [...this.#clusters.values()];
    this.profiles = parse(own, profiles, registry).profiles;
    this.own = this.#clusters.get(ownName);
  }

  list(): DefinitionSet {
    return this.#set;
  }

  /** The exact name, then the short name in the same environment, then the host. */
  resolve(reference: string, from: Cluster): Cluster | undefined {
    const name = this.#nameFor(reference, from);
    if (name !== undefined) return this.#clusters.get(name);
    return this.mayUseHost ? this.#hostFor(reference, from) : undefined;
  }

  /** The names of the neighbours that the cycle's own cluster depends on or is managed through. */
  needs(): string[] {
    const { own } = this;
    return own ? referencesOf(own).flatMap((reference) => this.#nameFor(reference, own) ?? []) : [];
  }

  #nameFor(reference: string, { labels }: Cluster): string | undefined {
    return candidates(reference, labels).find((name) => this.objects.has(name));
  }

  /** The host serves every environment, so its own counts too. */
  #hostFor(reference: string, from: Cluster): Cluster | undefined {
    for (const [name, host] of this.#hosts) {
      const names = [from, host].flatMap(({ labels }) => candidates(reference, labels));
      if (names.includes(name)) return host;
    }
    return undefined;
  }

  /** A tenant sees nothing of it but a way in, and a name that none of its own clusters can have. */
  #addHost({ cluster }: Parsed): void {
    if (!cluster?.primary) return;
    const name = `${this.homeNamespace}/${cluster.name}`;
    const none = Object.fromEntries(HOOKS.map((hook) => [hook, []])) as Record<string, never[]>;
    this.#hosts.set(cluster.name, {
      name,
      origin: name,
      labels: { [ENVIRONMENT_LABEL]: cluster.labels[ENVIRONMENT_LABEL] ?? "" },
      primary: true,
      region: "",
      params: {},
      envFrom: [],
      hooks: none as Cluster["hooks"],
      resources: [],
      dependsOn: [],
      delete: false,
      pause: false,
    });
  }

  #refusal(cluster: Cluster): Problem | undefined {
    if (cluster.primary) {
      return {
        message: `Only a cluster in the namespace ${this.homeNamespace} may be the primary`,
        hint: "Remove access.method, and give the cluster a driver.",
      };
    }
    if (isLocal(cluster.driver?.source ?? "")) {
      return localPathRefusal(cluster.driver!.source).problem;
    }
    const host = referencesOf(cluster).find((reference) =>
      this.#nameFor(reference, cluster) === undefined && this.#hostFor(reference, cluster)
    );
    return host && !this.mayUseHost ? hostRefusal(host).problem : undefined;
  }
}

export function hostRefusal(name: string): HyveError {
  return new HyveError(`"${name}" is the host cluster, which this namespace may not use`, {
    hint: "A superadmin can set organizationsMayUseHostCluster in the controller's HyveConfig.",
  });
}

export function localPathRefusal(source: string): HyveError {
  return new HyveError(
    `"${source}" is a path in the controller, which this namespace may not read`,
    {
      hint: "Use a git source (host/org/repo[//path][@version]), or a Resource or Workflow object.",
    },
  );
}

function referencesOf({ dependsOn, mgmtCluster }: Cluster): string[] {
  return mgmtCluster ? [...dependsOn, mgmtCluster] : dependsOn;
}

function parse(object: CustomObject, all: Watched["profiles"], registry: Registry): Parsed {
  const { namespace } = object.metadata;
  const known = parsed.get(object);
  const isCurrent = known?.profiles.entries()
    .every(([name, profile]) => all.get(`${namespace}/${name}`) === profile);
  if (isCurrent && known?.registry === registry) return known;
  const result: Parsed & { registry: Registry } = {
    registry,
    problems: [],
    warnings: [],
    profiles: new Map(),
  };
  try {
    const warn = (problem: Problem): number => result.warnings.push(problem);
    const profiles = profilesOf(object, all, result.profiles);
    const { kinds } = registry;
    const cluster = parseCluster(asDocument(object), keyOf(object), { kinds, profiles }, warn);
    result.cluster = { ...cluster, delete: cluster.delete || !!object.metadata.deletionTimestamp };
  } catch (error) {
    result.problems = problemsOf(error);
  }
  parsed.set(object, result);
  return result;
}
