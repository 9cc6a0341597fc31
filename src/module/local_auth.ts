import { dirname, join } from "node:path";
import {
  chooseContext,
  parseKubeconfig,
  resolveContext,
  type Resolved,
  toKubeconfig,
} from "../kube/kubeconfig/kubeconfig.ts";
import { HomeKubeconfig } from "../kube/kubeconfig/home.ts";
import type { Variables } from "../model/config.ts";
import { explain, HyveError } from "../model/errors.ts";
import { sha256 } from "../model/hash.ts";
import { ifExists, temporaryDirectory } from "../system/files.ts";
import { AuthLog, maskFailure } from "./auth_log.ts";
import { AUTH_RESULT } from "./credentials.ts";
import type { Script, ScriptResult } from "./executor.ts";
import { ContextCache, fileVersion, type Snapshot, snapshot, writtenContext } from "./home_auth.ts";
import { embedFiles } from "./embed_files.ts";

const FILLS_KUBECONFIG = /(>|\b(cp|mv|tee)\b.*|--[\w-]+[= ])\s*"?\$\{?KUBECONFIG\b/;

export interface LocalOptions {
  root: string;
  variables: Variables;
  /** Hyve then leaves `~/.kube/config` as the auth script left it. */
  dryRun: boolean;
}

/** Runs a script, with its `files` in a private `directory`, each named as its variable is. */
export type Launch = (script: Script, directory: string) => Promise<ScriptResult>;

/** Runs auth scripts on this machine, where one may write to `~/.kube/config`. */
export class LocalAuth {
  readonly #home: HomeKubeconfig;
  /** Scripts that were seen to fill `$KUBECONFIG`, and so need no lock. */
  readonly #fillsKubeconfig = new Set<string>();
  /** When each cluster's latest script ended. */
  readonly #busyUntil = new Map<string, number>();
  #deduplicatedVersion: string | undefined;

  constructor(private readonly local: LocalOptions) {
    this.#home = new HomeKubeconfig(local.variables);
  }

  async run(script: Script, launch: Launch): Promise<ScriptResult> {
    const run = (): Promise<string> => this.#runOnce(script, launch);
    try {
      const mayUseHome = script.collectKubeconfig === "file-or-home";
      return {
        outputs: {},
        kubeconfig: await (mayUseHome ? this.#runWatchingHome(script, run) : run()),
      };
    } finally {
      if (!this.local.dryRun && !script.signal.aborted) await this.#deduplicate(script);
    }
  }

  /** Notes that a script is running, whose writes must not be taken for another cluster's auth. */
  watch({ cluster, step }: Script): Disposable | undefined {
    if (!cluster || step === "status") return undefined;
    this.#busyUntil.set(cluster.name, Infinity);
    return { [Symbol.dispose]: () => this.#busyUntil.set(cluster.name, performance.now()) };
  }

  /** Gives what the script left in `$KUBECONFIG`. */
  async #runOnce(script: Script, launch: Launch): Promise<string> {
    await using directory = await temporaryDirectory();
    const read = async (): Promise<string> =>
      await ifExists(Deno.readTextFile(join(directory.path, "KUBECONFIG"))) ?? "";
    await using log = new AuthLog(script.reporter, () => [read(), this.#home.read()]);
    await launch({ ...script, reporter: log.reporter }, directory.path).catch((error: unknown) => {
      throw maskFailure(error);
    });
    const text = await read();
    if (text.trim() === "") return "";
    const entries = parseKubeconfig(text, AUTH_RESULT);
    const name = chooseContext(entries, AUTH_RESULT);
    const access = resolveContext(entries, name)!;
    return await selfContained(name, access, [directory.path, this.local.root]);
  }

  /** Only a script that has `~/.kube/config` to itself can be known to have written to it. */
  async #runWatchingHome(script: Script, run: () => Promise<string>): Promise<string> {
    const { body, module, signal, reporter } = script;
    const source = "text" in body
      ? body.text
      : await Deno.readTextFile(join(module?.directory ?? ".", body.file));
    const trusted = (): boolean =>
      this.#fillsKubeconfig.has(source) || FILLS_KUBECONFIG.test(source);
    if (!trusted()) {
      using _lock = await this.#home.lock(signal, reporter.emit);
      // Another cluster may have shown meanwhile that no lock is needed.
      if (!trusted()) return await this.#runLocked(script, source, run);
    }
    const version = await fileVersion(this.#home);
    const kubeconfig = await run();
    if (kubeconfig || version === await fileVersion(this.#home)) return kubeconfig;
    using _lock = await this.#home.lock(signal, reporter.emit);
    return await this.#runLocked(script, source, run);
  }

  async #runLocked(script: Script, source: string, run: () => Promise<string>): Promise<string> {
    const home = this.#home;
    const start = performance.now();
    // A damaged file matters only if the script turns out to use it.
    const before = await snapshot(home).catch(() => undefined);
    const kubeconfig = await run().catch(async (error: unknown) => {
      await this.#restoreContext(before).catch(() => {});
      throw error;
    });
    if (kubeconfig) {
      this.#fillsKubeconfig.add(source);
      return kubeconfig;
    }
    const after = await snapshot(home);
    await this.#restoreContext(before);
    const cache = this.#cache(script, source);
    const cluster = script.cluster?.name ?? "";
    const others = [...this.#busyUntil]
      .flatMap(([name, until]) => name !== cluster && until >= start ? [name] : []);
    const hints = { cluster, others, cached: await cache.read() };
    const name = before && writtenContext(before, after, hints);
    if (!name) return "";
    const access = resolveContext(after.entries, name)!;
    await cache.write({ context: name, server: String(access.cluster.server) });
    return await selfContained(name, access, [dirname(home.path)]);
  }

  /** Also in a dry run: otherwise the user's next kubectl command goes to another cluster. */
  async #restoreContext(before: Snapshot | undefined): Promise<void> {
    const chosen = before?.entries.current;
    const { entries } = await snapshot(this.#home);
    if (!chosen || chosen === entries.current || !entries.context.has(chosen)) return;
    const { withCurrentContext } = await import("../kube/kubeconfig/edit.ts");
    await this.#home.update((text) => withCurrentContext(text, chosen));
  }

  #cache({ cluster }: Script, source: string): ContextCache {
    const identity = [this.local.root, cluster?.name, cluster?.region, cluster?.params, source];
    return new ContextCache(this.local.variables.HYVE_HOME, sha256(JSON.stringify(identity)));
  }

  async #deduplicate({ signal, reporter }: Script): Promise<void> {
    const version = await fileVersion(this.#home);
    if (version === this.#deduplicatedVersion) return;
    this.#deduplicatedVersion = version;
    try {
      if (!parseKubeconfig(await this.#home.read(), this.#home.path).hasDuplicates) return;
      const { withoutDuplicates } = await import("../kube/kubeconfig/edit.ts");
      using _lock = await this.#home.lock(signal, reporter.emit);
      await this.#home.update(withoutDuplicates);
    } catch (error) {
      if (!(error instanceof HyveError)) throw error;
      reporter.emit({ type: "warning", ...explain("Cannot tidy ~/.kube/config", error).problem });
    }
  }
}

async function selfContained(
  name: string,
  access: Resolved,
  directories: string[],
): Promise<string> {
  const cluster = await embedFiles(access.cluster, directories);
  const user = await embedFiles(access.user, directories);
  return toKubeconfig(name, { ...access, cluster, user }).text;
}
