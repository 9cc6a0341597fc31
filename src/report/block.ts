// One finding as a block of a plan.
import { describeObject } from "../model/objects.ts";
import type { Change, FieldChange, Version } from "../plugin/mod.ts";
import type { ChangeFinding, Finding } from "./cycle_result.ts";
import { type DiffLine, diffLines, fieldLines, indent } from "./diff.ts";
import { describePlannedStep, SKIP_CAUSES } from "./text.ts";

export interface Block {
  /** The heading, and every deletion. A view that is short of room may not cut these. */
  head: DiffLine[];
  body: DiffLine[];
}

const REASONS = {
  delete: "marked for deletion",
  prune: "orphaned, would be pruned",
  orphan: "orphaned, left in place",
  forget: "would be forgotten, and nothing deleted",
};

/** With `full`, nothing is folded. Warnings and errors have no block. */
export function blockOf(finding: Finding, full: boolean): Block {
  if (finding.type === "step") {
    const { step } = finding.step;
    const mark = step === "create" ? "+" : step === "delete" || step === "forget" ? "-" : "~";
    return {
      head: [{ mark, text: `would ${describePlannedStep(finding.step)}` }],
      body: indent((finding.fields ?? []).flatMap(paramLines)),
    };
  }
  if ("problem" in finding) {
    const subject = finding.resource ? `resource ${finding.resource}: ` : "";
    const notice: DiffLine = { mark: " ", text: subject + finding.problem.message };
    return { head: [], body: finding.type === "notice" ? [notice] : [] };
  }
  const heading: DiffLine = {
    mark: " ",
    text: `resource ${finding.resource}: ${summary(finding)}`,
  };
  if (finding.type === "orphan") {
    // An orphan is listed, but nothing happens to it.
    const listed = finding.changes.map((it): DiffLine => ({ mark: "!", text: describeObject(it) }));
    return { head: [heading], body: indent(listed) };
  }
  const deletions = finding.changes.filter(({ action }) => action === "delete");
  const others = finding.changes.filter(({ action }) => action !== "delete");
  return {
    head: [heading, ...indent(deletions.flatMap((change) => diffLines(change, true)))],
    body: indent(
      full ? others.flatMap((it) => diffLines(it, true)) : foldedLines(others, finding.versions),
    ),
  };
}

/** `chart 1.0.0 → 1.1.0 (config changed)`, or only the reason if no version changes. */
function summary(finding: ChangeFinding): string {
  const reason = finding.type === "apply"
    ? finding.reason
    : finding.type === "skip"
    ? `skipped: ${SKIP_CAUSES[finding.cause]}`
    : REASONS[finding.type];
  const versions = (finding.versions ?? []).filter(({ declared, live }) => declared !== live)
    .map(({ of, declared, live }) => `${of} ${live ? `${live} → ` : ""}${declared}`);
  return versions.length > 0 ? `${versions.join(", ")} (${reason})` : reason;
}

/** Every param is text, so a number needs no quotes to tell it from one. */
function paramLines(field: FieldChange): DiffLine[] {
  const bare = (value: FieldChange["before"]): FieldChange["before"] =>
    typeof value === "string" && `${Number(value)}` === value && value !== "NaN"
      ? Number(value)
      : value;
  return fieldLines({ ...field, before: bare(field.before), after: bare(field.after) }, true);
}

/** A create takes one line, and the labels that only repeat a new version are counted. */
function foldedLines(changes: readonly Change[], versions: readonly Version[] = []): DiffLine[] {
  let relabelled = 0;
  const lines = changes.flatMap((change): DiffLine[] => {
    if (change.action === "create") return diffLines({ ...change, fields: [] });
    const { folded = [], fields = [] } = Object.groupBy(
      change.fields ?? [],
      (field) => repeatsVersion(field, versions) ? "folded" : "fields",
    );
    if (folded.length === 0) return diffLines(change);
    relabelled++;
    // A new label in a template replaces a workload's pods, which a reviewer needs to know.
    const inTemplate = folded.some(({ path }) => !path.startsWith("metadata."));
    if (fields.length === 0 && !inTemplate && !change.note) return [];
    const template: DiffLine = { mark: "~", text: "the version in its template's labels" };
    return [...diffLines({ ...change, fields }), ...indent(inTemplate ? [template] : [])];
  });
  if (relabelled === 0) return lines;
  return [...lines, { mark: "~", text: `the version in the labels of ${relabelled} object(s)` }];
}

/** A label cannot hold a `+`, so a chart writes `_` for it. */
function repeatsVersion(
  { path, before, after }: FieldChange,
  versions: readonly Version[],
): boolean {
  if (!/(^|\.)metadata\.labels[.[]/.test(path) || typeof before !== "string") return false;
  return versions.some(({ live, declared }) => {
    const [old, next] = [live?.replace("+", "_"), declared.replace("+", "_")];
    return !!old && before.endsWith(old) && after === before.slice(0, -old.length) + next;
  });
}
