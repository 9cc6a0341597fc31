import type * as z from "zod";
import { isRecord } from "../model/objects.ts";
import { formatPath, type Path } from "./conform.ts";
import { nearest } from "./nearest.ts";

type Issue = z.core.$ZodIssue;

export interface FieldError {
  path: Path;
  message: string;
  hint?: string;
}

const NOUNS: Record<string, string> = {
  array: "a list",
  tuple: "a list",
  object: "a map",
  record: "a map",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

/** zod's own words where ours are no better. A schema's messages win over these. */
export const wordIssue: z.core.$ZodErrorMap = (issue) => {
  if (issue.input === undefined) return "is required";
  switch (issue.code) {
    case "invalid_type":
      return `expected ${NOUNS[issue.expected] ?? issue.expected}, found ${nounFor(issue.input)}`;
    case "invalid_value":
      return `expected ${issue.values.map((value) => JSON.stringify(value)).join(" or ")}`;
    case "too_small":
      return issue.minimum === 1 && issue.origin !== "number" ? "must not be empty" : undefined;
    default:
      return undefined;
  }
};

/** What zod found, as sentences that name the field. */
export function fieldErrors(issue: Issue, base: Path): FieldError[] {
  const path = [...base, ...issue.path];
  if (issue.code === "invalid_key") {
    return issue.issues.flatMap((inner) => fieldErrors(inner, path));
  }
  let { message } = issue;
  if (issue.code === "invalid_union" && message === "Invalid input") {
    const [closest] = issue.errors.filter((issues) => !issues.some(isWrongType))
      .toSorted((a, b) => a.length - b.length);
    if (closest) return closest.flatMap((inner) => fieldErrors(inner, path));
    const wanted = issue.errors.flat().filter(isWrongType).map(({ expected }) => NOUNS[expected]);
    const nouns = [...new Set(wanted)].filter(Boolean).join(" or ");
    message = `expected ${nouns || "something else"}, found ${nounFor(issue.input)}`;
  }
  const field = formatPath(path) || "The document";
  const joint = /^(?:is|must|needs|has) /.test(message) ? " " : ": ";
  const hint = hintFor(issue);
  return [{ path, message: field + joint + message, ...(hint && { hint }) }];
}

function isWrongType(issue: Issue): issue is z.core.$ZodIssueInvalidType {
  return issue.code === "invalid_type" && issue.path.length === 0;
}

function hintFor(issue: Issue): string | undefined {
  if (typeof issue.input !== "string") {
    const wantsList = issue.code === "invalid_type" && issue.expected === "array";
    return wantsList && isRecord(issue.input) ? 'Start each item with "- ".' : undefined;
  }
  if (issue.code === "invalid_value") {
    const meant = nearest(issue.input, issue.values.map(String));
    return meant && `Did you mean "${meant}"?`;
  }
  if (issue.code !== "invalid_type") return undefined;
  if (issue.expected === "array") return "Put it in brackets: [a, b].";
  const quoted = issue.expected === "boolean" ? /^(?:true|false)$/i : /^\d+$/;
  return quoted.test(issue.input) ? "Write it without quotes." : undefined;
}

function nounFor(value: unknown): string {
  if (value === null) return "nothing";
  return NOUNS[Array.isArray(value) ? "array" : typeof value] ?? typeof value;
}
