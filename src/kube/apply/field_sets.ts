import { isRecord } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import { at, listAt, type Steps } from "../json.ts";

/**
 * The server's record of who wrote what. In its tree `f:x` is field x, `k:{"name":"web"}` the list
 * item with those keys, `v:"a"` the item with that value, and `.` the node itself.
 */
export interface ManagedFields {
  manager: string;
  operation: "Apply" | "Update";
  apiVersion: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: FieldTree;
}

export interface FieldTree {
  [key: string]: FieldTree;
}

/** A path in such a tree, with its keys joined so that it can go in a Set. */
export type Member = string;
export const SEPARATOR = "\0";

export function managedFields(object: KubeObject): ManagedFields[] {
  return listAt(object.metadata, "managedFields") as ManagedFields[];
}

export function membersOf(tree: FieldTree = {}, prefix = ""): Member[] {
  return Object.entries(tree).flatMap(([key, child]) => {
    if (key === ".") return [];
    const isMember = "." in child || isLeaf(child);
    return [...(isMember ? [prefix + key] : []), ...membersOf(child, prefix + key + SEPARATOR)];
  });
}

export function treeOf(members: Iterable<Member>): FieldTree {
  const root: FieldTree = {};
  // Sorted, a member comes before those below it, which then find it as a leaf and mark it.
  for (const member of [...members].sort()) {
    let node = root;
    for (const key of member.split(SEPARATOR)) {
      if (node[key] && isLeaf(node[key])) node[key]["."] = {};
      node = node[key] ??= {};
    }
  }
  return root;
}

/** Where `member` is in `object`, or `undefined` if it is not there. */
export function findMember(object: unknown, member: Member): Steps | undefined {
  const steps: (string | number)[] = [];
  for (const key of member.split(SEPARATOR)) {
    const step = key.startsWith("f:")
      ? key.slice(2)
      : listAt(object).findIndex((item, index) => selects(key, item, index));
    object = at(object, step);
    if (object === undefined) return undefined;
    steps.push(step);
  }
  return steps;
}

export interface Owner {
  manager: string;
  /** It owns a list or map around the field, which can only be written whole. */
  whole: boolean;
}

/** Who owns the field of `live` at `steps`, or something within it. */
export function ownersOf(live: KubeObject, steps: Steps): Owner[] {
  return managedFields(live).flatMap(({ manager, fieldsV1 }): Owner[] => {
    let node = fieldsV1;
    let value: unknown = live;
    for (const step of steps) {
      if (!node) return [];
      if (isLeaf(node)) return value === live ? [] : [{ manager, whole: true }];
      const inList = Array.isArray(value);
      value = at(value, step);
      const key = inList
        ? Object.keys(node).find((key) => selects(key, value, Number(step)))
        : `f:${step}`;
      node = node[key ?? ""];
    }
    return node ? [{ manager, whole: false }] : [];
  });
}

function isLeaf(node: FieldTree): boolean {
  return Object.keys(node).length === 0;
}

function selects(key: string, item: unknown, index: number): boolean {
  if (key.startsWith("v:")) return JSON.parse(key.slice(2)) === item;
  if (!key.startsWith("k:")) return key === `i:${index}`;
  // A manifest may leave a key of the item to its default.
  return isRecord(item) && Object.entries(JSON.parse(key.slice(2)))
    .every(([name, value]) => (item[name] ?? (name === "protocol" ? "TCP" : value)) === value);
}
