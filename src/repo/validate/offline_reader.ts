import { setTimeout as sleep } from "node:timers/promises";
import { expand } from "../../input/expand.ts";
import { parseObjects, parseYaml } from "../../input/manifests.ts";
import { SourceText } from "../../input/source_text.ts";
import { variableOf } from "../../model/config.ts";
import { NAMED_RESOURCE_PREFIX, type ResourceEntry } from "../../model/cluster.ts";
import { HyveError } from "../../model/errors.ts";
import { secretValues } from "../../model/objects.ts";
import type { ClusterFacts, Reader, SourceFile } from "../../plugin/mod.ts";
import { isLocal, parseGitSource } from "../../source/address.ts";
import { readSource } from "../definitions.ts";
import type { Repository } from "../repository.ts";

/** Ends a kind's work where it would need the network, a cluster or a program. */
export class OutOfReach extends Error {}

export interface OfflineUse {
  entry: ResourceEntry;
  cluster: ClusterFacts;
  /** A directory that is removed afterwards. */
  scratch: string;
  warn(message: string): void;
  /** Takes a fault after which the entry can still be checked. If it throws, the check ends. */
  fault(error: unknown): void;
}

/** Lets a kind resolve whatever is in the repository, and nothing more. */
export function offlineReader(repository: Repository, use: OfflineUse): Reader {
  const { config, reporter, signal, sources, variables } = repository;
  const { entry } = use;
  const files: SourceFile[] = [];
  let localReads = 0;
  let unsetReported = false;

  /** Waits for the local reads to end, so that their faults are found first. */
  const stop = async (): Promise<never> => {
    do await sleep(1); while (localReads > 0);
    throw new OutOfReach();
  };
  const ifLocal = async <T>(source: string, read: () => Promise<T>): Promise<T> => {
    if (!isLocal(source) && !source.startsWith(NAMED_RESOURCE_PREFIX)) {
      parseGitSource(source);
      return await stop();
    }
    localReads++;
    return await read().finally(() => localReads--);
  };
  const variable = (name: string): string | undefined => variableOf(variables, name);

  return {
    name: entry.name,
    cluster: use.cluster,
    namespace: entry.namespace,
    defaultNamespace: "default",
    values: entry.values,
    ignore: entry.ignore,
    wait: entry.wait,
    recover: false,
    offline: true,
    timeoutMs: entry.timeoutMs ?? config.timeouts.resource,
    signal,
    cacheDirectory: use.scratch,
    temporaryDirectory: () => Deno.makeTempDir({ dir: use.scratch }),
    variable,
    secret(name) {
      const value = variable(name);
      if (value) reporter.conceal(value);
      return value;
    },
    conceal: reporter.conceal,
    warn: use.warn,
    progress() {},
    expand(text, lookup = variable) {
      let first: string | undefined;
      const watched = (name: string): string | undefined => {
        const value = lookup(name);
        if (value === undefined) first ??= name;
        return value;
      };
      try {
        return expand(text, watched);
      } catch (error) {
        if (!(error instanceof HyveError)) throw error;
        const file = files.find((file) => file.text === text);
        const offset = text.search(new RegExp(`(?<!\\$)\\$\\{${first}\\}`));
        const location = file && new SourceText(text, file.origin).locate(Math.max(0, offset));
        // A file cannot be parsed without its variables, but a single value can do without.
        if (file) throw new HyveError(error.message, { ...error.problem, location });
        if (!unsetReported) use.fault(error);
        unsetReported = true;
        return text;
      }
    },
    readFile: (source) =>
      ifLocal(source, async () => {
        const file = await readSource(repository, source).catch((error: unknown) => {
          use.fault(error);
          return { text: "", origin: source };
        });
        files.push(file);
        return file;
      }),
    directory: (source) => ifLocal(source, () => sources.directory(source)),
    parseYaml,
    parseObjects(text, origin) {
      const objects = parseObjects(text, origin);
      objects.flatMap(secretValues).forEach((value) => reporter.conceal(value));
      return objects;
    },
    once: (_key, work) => work(),
    run: stop,
    kube: { get: stop, list: stop, compare: stop },
  };
}
