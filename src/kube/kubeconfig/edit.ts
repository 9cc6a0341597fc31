/**
 * Edits of the user's own kubeconfig, as text. The library that keeps its comments is slow to load,
 * so a reconcile imports this file only when there is something to write.
 */
import { type Document, isMap, isSeq, parseDocument, type YAMLSeq } from "yaml";
import { HyveError } from "../../model/errors.ts";
import { canonicalJson } from "../../model/hash.ts";
import { isRecord } from "../../model/objects.ts";
import {
  ENTRY_KINDS,
  type EntryKind,
  type Fields,
  parseKubeconfig,
  resolveContext,
  type Resolved,
} from "./kubeconfig.ts";

/** How kubectl writes. Compatibility with YAML 1.1 gets a name such as `no` quoted. */
const KUBECTL_STYLE = { compat: "yaml-1.1", indentSeq: false, lineWidth: 0 } as const;
const HOME_KUBECONFIG = "~/.kube/config";
/** The extension that marks an entry as Hyve's. kubectl keeps it through its own edits. */
const MARK = "hyve.io/owner";

export interface Owner {
  /** The repository's root. */
  repository: string;
  cluster: string;
}

/** Keeps only the last entry of each name. Text without a duplicate is returned as it is. */
export function withoutDuplicates(text: string): string {
  return edit(text, () => {});
}

export function withCurrentContext(text: string, name: string): string {
  return edit(text, (document) => document.set("current-context", name));
}

/**
 * Adds or replaces the owner's entries, named for its cluster, and makes its context current. An
 * entry that someone else wrote is never overwritten: ours then takes another name.
 */
export function withCluster(
  text: string,
  owner: Owner,
  access: Resolved,
): { text: string; context: string } {
  const entries = parseKubeconfig(text, HOME_KUBECONFIG);
  const [cluster, context, user] = ENTRY_KINDS.map((kind) => nameFor(entries[kind], owner));
  const namesake = resolveContext(entries, owner.cluster);
  if (!entries.context.has(context!) && namesake && sameAccess(namesake, access)) {
    return { text: withCurrentContext(text, owner.cluster), context: owner.cluster };
  }
  // A namespace that the user chose for the context outlives a new auth.
  const namespace = access.context.namespace ?? entries.context.get(context!)?.namespace;
  const merged = edit(text, (document) => {
    if (!document.has("apiVersion")) document.set("apiVersion", "v1");
    if (!document.has("kind")) document.set("kind", "Config");
    put(document, "cluster", cluster!, marked(access.cluster, owner));
    put(document, "context", context!, marked({ cluster, user, namespace }, owner));
    put(document, "user", user!, marked(access.user, owner));
    document.set("current-context", context);
  });
  return { text: merged, context: context! };
}

/** Removes the entries of the chosen owners, but for those that another context still uses. */
export function withoutClusters(
  text: string,
  chosen: (owner: Owner) => boolean,
): { text: string; contexts: string[] } {
  const entries = parseKubeconfig(text, HOME_KUBECONFIG);
  const doomed = (kind: EntryKind): string[] =>
    [...entries[kind]].flatMap(([name, fields]) => {
      const owner = ownerOf(fields);
      return owner && chosen(owner) ? [name] : [];
    });
  const contexts = doomed("context");
  const kept = [...entries.context].filter(([name]) => !contexts.includes(name));
  const unused = (kind: EntryKind): string[] =>
    doomed(kind).filter((name) => !kept.some(([, context]) => String(context[kind]) === name));
  const names = { context: contexts, cluster: unused("cluster"), user: unused("user") };
  if (ENTRY_KINDS.every((kind) => names[kind].length === 0)) return { text, contexts };
  const rest = edit(text, (document) => {
    for (const kind of ENTRY_KINDS) {
      const list = listOf(document, kind);
      if (list) list.items = list.items.filter((item) => !names[kind].includes(nameOf(item) ?? ""));
    }
    if (contexts.includes(entries.current ?? "")) document.set("current-context", "");
  });
  return { text: rest, contexts };
}

/** Drops duplicates, then applies `change`. */
function edit(text: string, change: (document: Document) => void): string {
  const options = { ...KUBECTL_STYLE, aliasDuplicateObjects: false, logLevel: "error" } as const;
  const document: Document = parseDocument(text, { ...options, merge: true });
  const [error] = document.errors;
  if (error) {
    const where = error.linePos ? ` at line ${error.linePos[0].line}` : "";
    throw new HyveError(`${HOME_KUBECONFIG} is not valid YAML${where}`, {
      hint: "Repair it, or move it away. Hyve left it as it was.",
    });
  }
  if (!isMap(document.contents)) document.contents = document.createNode({}, { flow: false });
  const before = document.toString(KUBECTL_STYLE);
  for (const kind of ENTRY_KINDS) {
    const list = listOf(document, kind);
    if (!list) continue;
    const names = list.items.map(nameOf);
    const isLast = (at: number): boolean => !names[at] || names.lastIndexOf(names[at]) === at;
    list.items = list.items.filter((_, at) => isLast(at));
  }
  change(document);
  const after = document.toString(KUBECTL_STYLE);
  if (after === before) return text;
  return text.includes("\r\n") ? after.replace(/\r?\n/g, "\r\n") : after;
}

function put(document: Document, kind: EntryKind, name: string, fields: Fields): void {
  const entry = document.createNode({ name, [kind]: fields }, { aliasDuplicateObjects: false });
  if (!listOf(document, kind)?.items.length) document.set(`${kind}s`, document.createNode([]));
  const { items } = listOf(document, kind)!;
  const at = items.findIndex((item) => nameOf(item) === name);
  items[at < 0 ? items.length : at] = entry;
}

function listOf(document: Document, kind: EntryKind): YAMLSeq | undefined {
  const list = document.get(`${kind}s`);
  return isSeq(list) ? list : undefined;
}

function nameOf(item: unknown): string | undefined {
  return isMap(item) && item.has("name") ? String(item.get("name")) : undefined;
}

/** The name that the owner has already, else the first free one of `dev`, `hyve-dev`, `hyve-dev-2`. */
function nameFor(taken: Map<string, Fields>, owner: Owner): string {
  for (const [name, fields] of taken) {
    const { repository, cluster } = ownerOf(fields) ?? {};
    if (repository === owner.repository && cluster === owner.cluster) return name;
  }
  let name = owner.cluster;
  for (let count = 1; taken.has(name); count++) {
    name = `hyve-${owner.cluster}${count > 1 ? `-${count}` : ""}`;
  }
  return name;
}

function sameAccess(a: Resolved, b: Resolved): boolean {
  const essence = ({ cluster, user, context }: Resolved): string =>
    canonicalJson([cluster, user, context.namespace]);
  return essence(a) === essence(b);
}

function marked(fields: Fields, owner: Owner): Fields {
  const others = extensionsOf(fields).filter(({ name }) => name !== MARK);
  return { ...fields, extensions: [...others, { name: MARK, extension: { ...owner } }] };
}

function ownerOf(fields: Fields): Owner | undefined {
  const mark = extensionsOf(fields).find(({ name }) => name === MARK)?.extension;
  if (!isRecord(mark)) return undefined;
  return { repository: String(mark.repository), cluster: String(mark.cluster) };
}

function extensionsOf({ extensions }: Fields): Fields[] {
  return Array.isArray(extensions) ? extensions.filter(isRecord) : [];
}
