import { diffArrays } from "diff";
import { formatYaml } from "../input/yaml/format.ts";
import { describeObject, isCrd, isNamespace } from "../model/objects.ts";
import type { Change, FieldChange, Json } from "../plugin/mod.ts";

export interface DiffLine {
  /** Added, removed, changed, context, or a caution. */
  mark: "+" | "-" | "~" | " " | "!";
  text: string;
}

const MARKS = { create: "+", update: "~", delete: "-" } as const;
/** A new CRD's schema runs to thousands of lines that nobody reads. `--full` has them all. */
const VALUE_LINES = 200;
const CONTEXT_LINES = 2;
/** Past this, finding the shortest edit takes seconds. */
const LONGEST_EDIT = 2000;

/** A heading that names the object, then each field with its old and new value. */
export function diffLines(change: Change, full = false): DiffLine[] {
  const cautions = [dataLoss(change), change.note].flatMap((text) => text?.split("\n") ?? []);
  return [
    { mark: MARKS[change.action], text: describeObject(change) },
    ...indent([
      ...cautions.map((text) => ({ mark: "!" as const, text })),
      ...(change.fields ?? []).flatMap((field) => fieldLines(field, full)),
    ]),
  ];
}

/** What else goes when this object does. */
export function dataLoss({ action, apiVersion = "", kind }: Change): string | undefined {
  if (action !== "delete") return undefined;
  if (isNamespace({ apiVersion, kind })) return "Deleting a Namespace destroys everything in it.";
  if (isCrd({ apiVersion, kind })) return "Deleting a CRD destroys every object of its kind.";
  const isVolume = apiVersion === "v1" && kind.startsWith("PersistentVolume");
  return isVolume ? `Deleting a ${kind} can destroy the volume's data.` : undefined;
}

/** The manager stands beside the live value, which is the one that it wrote. */
export function fieldLines(
  { path, before, after, manager }: FieldChange,
  full: boolean,
): DiffLine[] {
  const [old, next] = [valueLines(before), valueLines(after)];
  const mark = before === undefined && after !== undefined
    ? "+"
    : after === undefined && before !== undefined
    ? "-"
    : "~";
  if (![before, after].some(isBlock)) {
    const live = old.map((value) => manager ? `${value} (set by ${manager})` : value);
    return [{ mark, text: `${path}: ${[...live, ...next].join(" → ")}` }];
  }
  const by = manager ? ` (the live value was set by ${manager})` : "";
  const lines = changedLines(old, next);
  return [{ mark, text: `${path}:${by}` }, ...indent(full ? lines : shorten(lines))];
}

function isBlock(value: Json | undefined): boolean {
  if (typeof value === "string") return value.trimEnd().includes("\n");
  return typeof value === "object" && value !== null && Object.keys(value).length > 0;
}

function valueLines(value: Json | undefined): string[] {
  if (value === undefined) return [];
  if (typeof value === "string" && isBlock(value)) return value.split("\n");
  if (typeof value === "string" && /^\(.*\)$|^\*+/.test(value)) return [value]; // A mask.
  const text = formatYaml(value).trimEnd();
  return isBlock(value) || !text.includes("\n") ? text.split("\n") : [JSON.stringify(value)];
}

function changedLines(old: string[], next: string[]): DiffLine[] {
  const marked = (mark: DiffLine["mark"], lines: string[]): DiffLine[] =>
    lines.map((text) => ({ mark, text }));
  const parts = old.length > 0 && diffArrays(old, next, { maxEditLength: LONGEST_EDIT });
  if (!parts) return [...marked("-", old), ...marked("+", next)];
  return parts.flatMap(({ added, removed, value }, at) => {
    if (added || removed) return marked(added ? "+" : "-", value);
    const head = at === 0 ? [] : value.slice(0, CONTEXT_LINES);
    const tail = at === parts.length - 1 ? [] : value.slice(-CONTEXT_LINES);
    const hidesSome = value.length > head.length + tail.length + 1;
    return marked(" ", hidesSome ? [...head, "…", ...tail] : value);
  });
}

function shorten(lines: DiffLine[]): DiffLine[] {
  const more = lines.length - VALUE_LINES;
  if (more <= 1) return lines;
  return [...lines.slice(0, VALUE_LINES), { mark: " ", text: `… and ${more} more lines` }];
}

export function indent(lines: DiffLine[]): DiffLine[] {
  return lines.map(({ mark, text }) => ({ mark, text: `  ${text}` }));
}
