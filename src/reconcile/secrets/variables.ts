// Each cluster's variables, and which of them are secret.
import { type Cluster, isDeleting, NAMED_RESOURCE_PREFIX } from "../../model/cluster.ts";
import type { Variables } from "../../model/config.ts";
import { describeEnvSource, type EnvSource, withoutLocation } from "../../model/env_from.ts";
import { attempt, explain, InputError, Interrupted, problemsOf } from "../../model/errors.ts";
import { once } from "../../model/once.ts";
import type { SourceFile } from "../../plugin/mod.ts";
import { secretVariables, SERVE_TOKEN } from "../../secrets/policy.ts";
import { decryptedValues, sopsFormat } from "../../secrets/sops.ts";
import { isLocal } from "../../source/address.ts";
import type { Planner } from "../ports.ts";
import { declaredSecrets } from "./entries.ts";
import type { Snapshot } from "../snapshot.ts";

export interface ClusterEnvironment {
  /** What its entries, operations and hooks see. */
  variables: Variables;
  /** What its kubectl, Helm and plugins' commands see. */
  toolVariables: Variables;
  /** Those of `variables` that are secret. They are already concealed. */
  secrets: Variables;
  /** Equal for the clusters that have the same sources, and so may share work. */
  key: string;
}

/** Reads each distinct source once a run, when a cluster first needs it. */
export class FleetVariables {
  readonly #once = once();

  constructor(
    private readonly planner: Pick<Planner, "environment" | "registry" | "reporter">,
    private readonly snapshot: Snapshot,
  ) {}

  /** For a script that belongs to no cluster. */
  async shared(): Promise<Variables> {
    const { variables } = this.planner.environment;
    this.#conceal(secretVariables(variables, await this.#sharedSecrets()));
    return variables;
  }

  /** `referenced` names further secrets. `planned` tells that this run reads its entries. */
  async load(
    cluster: Cluster,
    { referenced, planned }: { referenced: string[]; planned: boolean },
  ): Promise<ClusterEnvironment> {
    const { environment, registry } = this.planner;
    const sources = cluster.envFrom.map((source) => this.#read(source, cluster));
    // None may still be running when the cluster has failed.
    await Promise.allSettled(sources);
    const { [SERVE_TOKEN]: _, ...own } = Object.assign({}, ...await Promise.all(sources));
    const variables: Variables = { ...environment.variables, ...own };
    const toolVariables = environment.toolVariables ?? variables;
    const key = JSON.stringify(cluster.envFrom.map(withoutLocation));

    const named = [...Object.keys(own), ...referenced, ...await this.#sharedSecrets()];
    if (planned && !environment.allSecret && !isDeleting(cluster, this.snapshot.takenAt)) {
      const read = (source: string) => this.readFile(source, cluster, { variables, key });
      named.push(...await declaredSecrets(cluster.resources, registry, read));
    }
    const secrets = secretVariables(variables, named);
    this.#conceal(secrets);
    return { variables, toolVariables, secrets, key };
  }

  /** A file for an entry. If SOPS encrypted it, it is decrypted and its values are concealed. */
  async readFile(
    source: string,
    cluster: Cluster,
    { variables, key }: Pick<ClusterEnvironment, "variables" | "key">,
  ): Promise<SourceFile> {
    const file = await this.snapshot.files.file(source, cluster);
    if (!sopsFormat(file)) return file;
    const { text: ciphertext, origin } = file;
    return await this.#once(
      `decrypt ${key} ${origin} ${ciphertext}`,
      () =>
        attempt(`Cannot decrypt ${origin}`, async () => {
          const text = await this.planner.environment.decrypt(file, variables);
          decryptedValues({ text, origin }, ciphertext).forEach(this.planner.reporter.conceal);
          return { text, origin, ciphertext };
        }),
    );
  }

  async #read(source: EnvSource, cluster: Cluster): Promise<Variables> {
    const { snapshot: { files }, planner: { environment } } = this;
    try {
      return await this.#once(`read ${JSON.stringify(withoutLocation(source))}`, async () => {
        const variables = await environment.read(source, (path) => files.file(path, cluster));
        this.#conceal(variables);
        return variables;
      });
    } catch (error) {
      if (error instanceof Interrupted) throw error;
      const recorded = cluster.orphan ? ", which the cluster's state names" : "";
      const [problem] = problemsOf(
        explain(`Cannot use ${describeEnvSource(source)}${recorded}`, error),
      );
      throw new InputError([{ ...problem, location: problem.location ?? source.location }]);
    }
  }

  /** Every script sees the process's variables, and may print one that another cluster uses. */
  #sharedSecrets(): Promise<string[]> {
    const { snapshot: { clusters, files }, planner: { environment, registry } } = this;
    return this.#once("shared", async () => {
      if (environment.allSecret) return Object.keys(environment.variables);
      const names: string[] = [];
      const read = once();
      for (const cluster of clusters) {
        const readLocal = (source: string): Promise<SourceFile | undefined> =>
          read(source, async () => {
            const isNear = isLocal(source) || source.startsWith(NAMED_RESOURCE_PREFIX);
            return isNear ? await files.file(source, cluster) : undefined;
          });
        names.push(...await declaredSecrets(cluster.resources, registry, readLocal));
      }
      return [...new Set(names)];
    });
  }

  #conceal(variables: Variables): void {
    Object.values(variables).forEach(this.planner.reporter.conceal);
  }
}
