// What a kind's `render`, `plan`, `apply` and `remove` are handed.
import { join, resolve } from "node:path";
import { expand } from "../input/expand.ts";
import { parseObjects, parseYaml } from "../input/manifests.ts";
import type { CompareOptions } from "../kube/contract.ts";
import { variableOf } from "../model/config.ts";
import type { ResourceEntry } from "../model/cluster.ts";
import { HyveError } from "../model/errors.ts";
import { secretValues } from "../model/objects.ts";
import { checkCommand, within } from "../plugin/calls.ts";
import type {
  CommandOptions,
  CommandResult,
  Context,
  KubeObject,
  KubeReads,
  Reader,
  Writer,
} from "../plugin/mod.ts";
import { BUILT_IN, type Kind } from "../plugin/registry.ts";
import { runProcess } from "../system/process.ts";
import type { Footprint } from "./footprint.ts";
import type { Link, ReadLink } from "./link.ts";
import type { Site } from "./site.ts";

/** An entry, or what stands in for one that is no longer declared. */
export type Subject = Pick<ResourceEntry, "name" | "ignore" | "timeoutMs">;

/** A subject during one call of its kind. */
type Called<T extends Subject> = T & { signal: AbortSignal };

/** The objects around an entry, which decide how its own are read. */
export interface Surroundings {
  /** All that the cluster's entries declare, as far as is known. */
  declared: readonly KubeObject[];
  /** Namespaces and CRDs that are applied before its objects. */
  expected: readonly KubeObject[];
  verifyCreates: boolean;
  /** An earlier entry may yet repair a webhook that does not answer, so none is waited for. */
  readingAhead?: boolean;
}

export const ALONE: Surroundings = { declared: [], expected: [], verifyCreates: false };

export function timeoutOf(subject: Subject, site: Site): number {
  return subject.timeoutMs ?? site.run.planner.settings.timeouts.resource;
}

/** Makes one call of a kind, which must end within the subject's timeout. */
export async function callKind<S extends Subject, T>(
  step: "render" | "plan" | "apply" | "remove",
  subject: S,
  { plugin }: Kind,
  site: Site,
  call: (subject: Called<S>) => T | Promise<T>,
): Promise<T> {
  const { registry, signal } = site.run.planner;
  // A built-in kind limits each of its steps, and can say which one took too long.
  if (registry.plugins.get(plugin) === BUILT_IN) return await call({ ...subject, signal });
  const what = `${step} of plugin "${plugin}"`;
  const timeoutMs = timeoutOf(subject, site);
  return await within(
    what,
    timeoutMs,
    signal,
    async (signal) => await call({ ...subject, signal }),
  );
}

export function compareOptions(
  subject: Subject,
  site: Site,
  { expected, verifyCreates, readingAhead }: Surroundings,
): Omit<CompareOptions, "foreign"> {
  const retry = { retryTimeoutMs: timeoutOf(subject, site), noRetry: readingAhead };
  return { ignore: subject.ignore, expected, verifyCreates, retry };
}

export function concealSecrets(objects: KubeObject[], site: Site): KubeObject[] {
  for (const value of objects.flatMap(secretValues)) site.reporter.conceal(value);
  return objects;
}

export function readerFor(
  entry: Called<ResourceEntry>,
  { definition: { key, commands = [] } }: Kind,
  link: ReadLink,
  around: Surroundings,
  footprint: Footprint,
): Reader {
  const { site } = link;
  const { cluster, run } = site;
  const { definitions, settings } = run.planner;
  const context = contextFor(entry, link);
  return {
    ...context,
    namespace: entry.namespace,
    values: entry.values,
    ignore: entry.ignore,
    wait: entry.wait,
    recover: run.options.recoverHelm ?? false,
    offline: site.imagined,
    kube: footprint.watch(readsFor(entry, link, around)),
    get cacheDirectory(): string {
      const path = join(settings.cacheDirectory, "kinds", key);
      Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
      return path;
    },
    expand: (text, lookup = context.variable) => expand(text, lookup),
    readFile: (source) => definitions.file(source, cluster),
    directory: (source) => definitions.directory(source, cluster),
    parseObjects: (text, origin) => concealSecrets(parseObjects(text, origin), site),
    parseYaml,
    async once(name, work) {
      // A command needs its cluster, and one that is out of reach must not hold the others up.
      if (commands.length > 0) await link.kubeconfigPath();
      // The work runs in its first caller's context, so a failure may be that cluster's alone.
      const forItself = () => run.once(`cluster ${site.name} kind ${key} ${name}`, work);
      return await run.once(`kind ${key} ${name}`, forItself).catch(forItself);
    },
    async run(command, options): Promise<CommandResult> {
      checkCommand(command);
      if (!commands.some((words) => words.every((word, at) => command[at] === word))) {
        throw new HyveError(`The kind "${key}" has not declared the command "${command[0]}"`, {
          hint: `If it changes nothing, add its leading words to the kind's "commands".`,
        });
      }
      footprint.readAnything();
      return await link.limitCommands(() => runCommand(command, options, entry, link));
    },
  };
}

export function writerFor(subject: Called<Subject>, link: Link): Writer {
  const timeoutMs = timeoutOf(subject, link.site);
  return {
    ...contextFor(subject, link),
    kube: {
      ...readsFor(subject, link, ALONE),
      async apply(objects, namespace = link.defaultNamespace): Promise<void> {
        concealSecrets(objects, link.site);
        const located = await (await link.reader()).locate(objects, namespace, objects);
        await (await link.writer()).apply(located, { ignore: subject.ignore, timeoutMs });
      },
      delete: async (ref) => await (await link.writer()).delete(ref, timeoutMs),
    },
    async exec(command, options): Promise<CommandResult> {
      checkCommand(command);
      return await runCommand(command, options, subject, link).finally(() => link.refresh());
    },
  };
}

function contextFor(subject: Called<Subject>, link: ReadLink): Context {
  const { cluster: { name, region, params }, reporter, run } = link.site;
  const { variables } = run.planner.environment;
  const { name: resource, signal } = subject;
  const variable = (key: string): string | undefined => variableOf(variables, key);
  return {
    name: resource,
    cluster: { name, region, params: { ...params } },
    defaultNamespace: link.defaultNamespace,
    timeoutMs: timeoutOf(subject, link.site),
    signal,
    variable,
    secret(key): string | undefined {
      reporter.conceal(variable(key) ?? "");
      return variable(key);
    },
    conceal: (value) => reporter.conceal(String(value)),
    // An entry may be planned several times in one cycle.
    warn: (message) =>
      void run.once(
        `warning ${name} ${resource} ${message}`,
        () =>
          Promise.resolve(reporter.emit({ type: "warning", resource, message: String(message) })),
      ),
    progress: (message) => reporter.emit({ type: "progress", resource, message: String(message) }),
    temporaryDirectory: () => link.temporaryDirectory(),
  };
}

function readsFor(subject: Subject, link: ReadLink, around: Surroundings): KubeReads {
  return {
    get: async (ref) => await (await link.reader()).get(ref),
    list: async (query) => await (await link.reader()).list(query),
    async compare(objects, namespace = link.defaultNamespace) {
      concealSecrets(objects, link.site);
      const reader = await link.reader();
      const located = await reader.locate(objects, namespace, [...around.declared, ...objects]);
      return await reader.compare(located, {
        ...compareOptions(subject, link.site, around),
        foreign: true,
      });
    },
  };
}

async function runCommand(
  command: string[],
  options: CommandOptions = {},
  subject: Called<Subject>,
  link: ReadLink,
): Promise<CommandResult> {
  const { environment, settings } = link.site.run.planner;
  const env = {
    ...environment.toolVariables,
    KUBECONFIG: await link.kubeconfigPath(),
    ...options.env,
  };
  return await runProcess(command, {
    env: Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined)),
    cwd: resolve(settings.root, options.cwd ?? "."),
    stdin: options.stdin,
    timeoutMs: options.timeoutMs ?? timeoutOf(subject, link.site),
    signal: subject.signal,
  });
}
