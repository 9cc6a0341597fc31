/** A place in a file that a user wrote. Lines and columns start at 1. */
export interface Location {
  file: string;
  line: number;
  column: number;
  /** The line itself. Left out for files that may hold secrets. */
  text?: string;
}

/** Something wrong, in a form that can be printed or sent as JSON. */
export interface Problem {
  /** Our own words: the action, its subject and the cause. */
  message: string;
  /** Words of a script, tool or server. They are redacted more eagerly than ours. */
  detail?: string;
  /** What to do about it. */
  hint?: string;
  location?: Location;
}

/** An expected failure, shown without a stack trace. */
export class HyveError extends Error {
  readonly problem: Problem;

  constructor(message: string, extra: Omit<Problem, "message"> = {}) {
    super(message);
    this.problem = { ...extra, message };
  }
}

/** Everything that is wrong with one input, so that it can be fixed in one go. */
export class InputError extends HyveError {
  constructor(readonly problems: readonly [Problem, ...Problem[]]) {
    super(problems[0].message, problems[0]);
  }
}

/** The failure of one entry of a cluster. */
export class ResourceError extends InputError {
  constructor(readonly resource: string, cause: unknown) {
    super(problemsOf(cause));
  }
}

/** Runs `work`, and marks its failure as that of an entry. */
export async function forResource<T>(resource: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof Interrupted ? error : new ResourceError(resource, error);
  }
}

/** The reason with which a run's signal is aborted. */
export class Interrupted extends HyveError {
  constructor() {
    super("Interrupted", { hint: "Run the command again to finish the work." });
  }
}

export function problemsOf(error: unknown): readonly [Problem, ...Problem[]] {
  if (error instanceof InputError) return error.problems;
  if (error instanceof HyveError) return [error.problem];
  if (!(error instanceof Error)) return [{ message: String(error) }];
  const cause = error.cause instanceof Error ? error.cause.message : error.cause;
  return [{ message: error.message, ...(typeof cause === "string" && cause && { detail: cause }) }];
}

/** The first of its problems. */
export function problemOf(error: unknown): Problem {
  return problemsOf(error)[0];
}

/** Names the action that failed: `Cannot render resource "dns": variable "ZONE" is not set`. */
export function explain(action: string, error: unknown): HyveError {
  if (error instanceof Interrupted) return error;
  const prefix = (problem: Problem): Problem => ({
    ...problem,
    message: `${action}: ${problem.message.replace(/^[A-Z](?=[a-z]+ [a-z"])/, lowerCase)}`,
  });
  const [first, ...rest] = problemsOf(error);
  return new InputError([prefix(first), ...rest.map(prefix)]);
}

/** Runs `work`, and explains its failure as that of `action`. */
export async function attempt<T>(action: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw explain(action, error);
  }
}

export function formatLocation({ file, line, column }: Location): string {
  return `${file}:${line}:${column}`;
}

function lowerCase(text: string): string {
  return text.toLowerCase();
}
