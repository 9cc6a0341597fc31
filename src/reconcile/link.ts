import { join } from "node:path";
import pLimit from "p-limit";
import type { Connection, Kubeconfig, KubeReader, KubeWriter } from "../kube/contract.ts";
import { offlineReader } from "../kube/offline.ts";
import { HyveError } from "../model/errors.ts";
import { temporaryDirectory } from "../system/files.ts";
import type { Site } from "./site.ts";

/** All entries are planned at once, and each Helm takes some 60 MB. */
const MAX_COMMANDS = 4;

/** The part of a link that planning gets. */
export type ReadLink = Omit<Link, "writer" | typeof Symbol.asyncDispose>;

/** A cycle's way to its cluster. It connects at first need, and clears up when disposed of. */
export class Link implements AsyncDisposable {
  readonly limitCommands: <T>(work: () => Promise<T>) => Promise<T> = pLimit(MAX_COMMANDS);
  readonly #cleanup = new AsyncDisposableStack();
  #connection: Promise<Connection> | undefined;

  constructor(readonly site: Site, private readonly kubeconfig: Kubeconfig | undefined) {}

  get defaultNamespace(): string {
    return this.kubeconfig?.namespace ?? "default";
  }

  /** Connects in the background, so that kubectl starts while files are read. */
  warmUp(): void {
    // A failure is reported by whatever first needs the connection.
    if (this.kubeconfig) this.#connect().catch(() => {});
  }

  async reader(): Promise<KubeReader> {
    if (this.site.imagined) return offlineReader(this.site.reporter.conceal);
    return (await this.#connect()).reader;
  }

  async writer(): Promise<KubeWriter> {
    return (await this.#connect()).writer;
  }

  /** Tells the reader that something else may have written to the cluster. */
  async refresh(): Promise<void> {
    (await this.#connection?.catch(() => undefined))?.reader.refresh();
  }

  /** With no auth behind it, a command gets an empty kubeconfig, never the ambient one. */
  async kubeconfigPath(): Promise<string> {
    return this.kubeconfig ? (await this.#connect()).kubeconfigPath : "/dev/null";
  }

  async temporaryDirectory(): Promise<string> {
    return this.#cleanup.use(await temporaryDirectory()).path;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#cleanup.use(await this.#connection?.catch(() => undefined));
    await this.#cleanup.disposeAsync();
  }

  async #connect(): Promise<Connection> {
    const { name, reporter, run: { planner, options } } = this.site;
    if (!this.kubeconfig) {
      throw new HyveError("The cluster's module has no auth operation", {
        hint: "Add auth.yaml or auth.sh to the module, so that Hyve can reach the cluster.",
      });
    }
    return await (this.#connection ??= planner.connect({
      kubeconfig: this.kubeconfig,
      variables: planner.environment.toolVariables,
      timeoutMs: planner.settings.timeouts.api,
      memory: {
        file: join(planner.settings.cacheDirectory, "verified", `${name}.json`),
        trusted: !options.noCache,
      },
      signal: planner.signal,
      reporter,
    }));
  }
}
