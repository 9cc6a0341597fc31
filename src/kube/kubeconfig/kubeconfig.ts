import { formatYaml } from "../../input/yaml/format.ts";
import { SourceText } from "../../input/yaml/source_text.ts";
import { parseTrees } from "../../input/yaml/tree.ts";
import { valueOf } from "../../input/yaml/values.ts";
import { HyveError } from "../../model/errors.ts";
import { isRecord } from "../../model/objects.ts";
import type { Kubeconfig } from "../contract.ts";

export const ENTRY_KINDS = ["cluster", "context", "user"] as const;
export type EntryKind = typeof ENTRY_KINDS[number];
export type Fields = Record<string, unknown>;

/** A kubeconfig's entries by kind and name. Of two with one name, the last counts. */
export type Entries = Record<EntryKind, Map<string, Fields>> & {
  current?: string;
  hasDuplicates: boolean;
};

/** A context with the cluster and user that it names. */
export type Resolved = Record<EntryKind, Fields>;

const SECRET_NAME = /token$|password|secret|key-data$|_key$/i;

export function parseKubeconfig(text: string, origin: string): Entries {
  const source = new SourceText(text.replace(/^\ufeff/, ""), origin, true);
  const [root] = parseTrees(source);
  const config = root ? valueOf(root, source) : {};
  if (!isRecord(config)) throw new HyveError(`${origin} is not a kubeconfig`);
  let hasDuplicates = false;
  const byName = (kind: EntryKind): Map<string, Fields> => {
    const list = config[`${kind}s`] ?? [];
    if (!Array.isArray(list)) throw new HyveError(`"${kind}s" in ${origin} is not a list`);
    const fields = (value: unknown): Fields => isRecord(value) ? value : {};
    const items = list.map(fields);
    const named = new Map(items.map((item) => [String(item.name), fields(item[kind])]));
    hasDuplicates ||= named.size < items.length;
    return named;
  };
  const current = String(config["current-context"] ?? "") || undefined;
  const [cluster, context, user] = [byName("cluster"), byName("context"), byName("user")];
  return { cluster, context, user, current, hasDuplicates };
}

/** `undefined` unless the context, and all that it names, is there. */
export function resolveContext(entries: Entries, name: string): Resolved | undefined {
  const context = entries.context.get(name);
  const cluster = entries.cluster.get(String(context?.cluster));
  const user = context?.user ? entries.user.get(String(context.user)) : {};
  return context && cluster?.server && user ? { context, cluster, user } : undefined;
}

/** Gives the wanted context, else the current one, else the only one. */
export function chooseContext(entries: Entries, origin: string, wanted?: string): string {
  const names = [...entries.context.keys()];
  if (names.length === 0) throw new HyveError(`${origin} has no context`);
  const name = wanted ?? entries.current ?? (names.length === 1 ? names[0] : undefined);
  if (name === undefined || !names.includes(name)) {
    const lack = name === undefined ? "current-context" : `context "${name}"`;
    throw new HyveError(`${origin} has no ${lack}`, {
      hint: `Make one of its contexts current: ${names.join(", ")}.`,
    });
  }
  if (resolveContext(entries, name)) return name;
  const { cluster, user } = entries.context.get(name)!;
  const lack = entries.cluster.get(String(cluster))?.server
    ? `user "${user}"`
    : `server for cluster "${cluster ?? ""}"`;
  throw new HyveError(`${origin} has no ${lack}, which its context "${name}" needs`);
}

/** A kubeconfig that holds this context and nothing else. */
export function toKubeconfig(name: string, { context, cluster, user }: Resolved): Kubeconfig {
  const names = { cluster: String(context.cluster), user: String(context.user || name) };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name: names.cluster, cluster }],
    contexts: [{ name, context: { ...context, ...names } }],
    users: [{ name: names.user, user }],
  };
  return { text: formatYaml(config), namespace: String(context.namespace || "default") };
}

/** Every token, password and private key, to be hidden in output. */
export function credentialsOf(entries: Entries): string[] {
  const within = (value: unknown, name: string): string[] => {
    if (typeof value === "string") return value && SECRET_NAME.test(name) ? [value] : [];
    if (Array.isArray(value)) return value.flatMap((item) => within(item, ""));
    if (!isRecord(value)) return [];
    // A credential plugin's variables are `{name, value}` pairs.
    if ("value" in value) return within(value.value, String(value.name));
    return Object.entries(value).flatMap(([key, item]) => within(item, key));
  };
  return [...entries.user.values()].flatMap((user) => within(user, ""));
}
