import { FIELD_MANAGER } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import { clashes } from "./clashes.ts";
import {
  findMember,
  type ManagedFields,
  managedFields,
  type Member,
  membersOf,
  SEPARATOR,
  treeOf,
} from "./field_sets.ts";
import { dataFields, DECLARED_KEYS, type Intent } from "./intent.ts";
import { at, recordAt } from "../json.ts";

/** An apply removes a field only if no other manager owns it. This hands such fields to Hyve. */
export interface Takeover {
  /** To be written before the apply. */
  managedFields: ManagedFields[];
  /** What the apply then removes. */
  leaving: Member[];
}

/**
 * Hyve takes, in order to apply `body`:
 * - at first contact, all that `kubectl apply` declared, unless the intent keeps that;
 * - a field that it stops declaring, from kubectl or Helm if that wrote the same value;
 * - a key of a Secret or ConfigMap that it stops declaring, from anyone;
 * - what clashes with a declared field, from anyone.
 */
export function planTakeover(
  live: KubeObject,
  body: KubeObject,
  { keepsOtherFields, foreign }: Pick<Intent, "keepsOtherFields" | "foreign">,
  manager: string = FIELD_MANAGER,
): Takeover | undefined {
  const entries = managedFields(live);
  const ours = entries.find((entry) => entry.manager === manager && isApply(entry));
  const inherited = ours
    ? [ours]
    : keepsOtherFields || foreign
    ? []
    : entries.filter(isPredecessor);
  const others = entries.filter((entry) => !inherited.includes(entry))
    .map((entry) => ({ entry, members: membersOf(entry.fieldsV1) }));
  const held = inherited.flatMap(({ fieldsV1 }) => membersOf(fieldsV1));
  const theirs = others.flatMap(({ entry, members }) => entry.subresource ? [] : members);
  const seized = new Set([
    ...droppedKeys(live, body, inherited),
    ...clashes(live, body, theirs),
  ]);
  const dropped = new Set([...held.filter((member) => !findMember(body, member)), ...seized]);
  const remaining = others.map(({ entry, members }) => ({
    entry,
    members,
    kept: members
      .filter((member) => !seized.has(member) && !(isCommand(entry) && dropped.has(member))),
  }));
  const changesHands = (!ours && inherited.length > 0) ||
    [...seized].some((member) => !held.includes(member)) ||
    remaining.some(({ members, kept }) => kept.length < members.length);
  if (!changesHands) return undefined;

  const kept = remaining.flatMap(({ kept }) => kept);
  return {
    managedFields: [
      {
        manager,
        operation: "Apply",
        apiVersion: inherited[0]?.apiVersion ?? live.apiVersion,
        fieldsType: "FieldsV1",
        fieldsV1: treeOf(new Set([...held, ...seized])),
      },
      ...remaining.filter(({ kept }) => kept.length > 0)
        .map(({ entry, kept }) => ({ ...entry, fieldsV1: treeOf(kept) })),
    ],
    leaving: [...dropped].filter((member) =>
      !kept.some((other) => other === member || other.startsWith(member + SEPARATOR))
    ),
  };
}

/** A copy of `object` without these members, or `undefined` if it has none of them. */
export function withoutMembers(
  object: KubeObject,
  members: readonly Member[],
): KubeObject | undefined {
  const copy = structuredClone(object);
  let changed = false;
  for (const member of members) {
    const steps = findMember(copy, member);
    if (!steps) continue;
    const parent = at(copy, ...steps.slice(0, -1));
    if (Array.isArray(parent)) parent.splice(Number(steps.at(-1)), 1);
    else delete (parent as Record<string, unknown>)[steps.at(-1)!];
    changed = true;
  }
  return changed ? copy : undefined;
}

function isApply({ operation, subresource }: ManagedFields): boolean {
  return operation === "Apply" && !subresource;
}

/** The Go program applied as `kubectl`. So does `kubectl scale`, but not by an apply. */
function isPredecessor(entry: ManagedFields): boolean {
  return entry.manager === "kubectl-client-side-apply" ||
    (isApply(entry) && ["kubectl", "kubectl-last-applied"].includes(entry.manager));
}

/**
 * Unlike a controller, a command never comes back to give up a field. The server gives an object
 * that had no record of its managers to `before-first-apply`.
 */
function isCommand({ manager, subresource }: ManagedFields): boolean {
  return /^(kubectl(-|$)|helm$|before-first-apply$)/.test(manager) && !subresource;
}

/** Ownership misses a key that was since edited by hand, and one that came through `stringData`. */
function droppedKeys(live: KubeObject, body: KubeObject, ours: ManagedFields[]): Member[] {
  const declared = [
    ...live.metadata.annotations?.[DECLARED_KEYS]?.split(",") ?? [],
    ...ours.flatMap(({ fieldsV1 }) => Object.keys(recordAt(fieldsV1, "f:stringData")))
      .map((key) => key.slice(2)),
  ];
  return dataFields(live).flatMap((field) =>
    declared
      .filter((key) => at(live, field, key) !== undefined && at(body, field, key) === undefined)
      .map((key) => `f:${field}${SEPARATOR}f:${key}`)
  );
}
