import { Interrupted, type Location, type Problem, problemsOf } from "../../model/errors.ts";
import { SharedProblems } from "../profiles.ts";

export type Severity = "error" | "warning";
export type Finding = Problem & { severity: Severity };

/** Everything that a validation found, each thing once. */
export class Findings {
  readonly #found = new Map<string, Finding>();
  readonly #shared = {
    cluster: new SharedProblems("cluster"),
    template: new SharedProblems("template"),
  };

  add(severity: Severity, ...problems: Problem[]): void {
    for (const problem of problems) {
      const key = JSON.stringify([severity, problem.message, problem.location]);
      if (!this.#found.has(key)) this.#found.set(key, { severity, ...problem });
    }
  }

  /** For a problem in a profile, which is listed once, with all that it was used for. */
  addShared(
    noun: "cluster" | "template",
    user: string,
    severity: Severity,
    problem: Problem,
  ): void {
    this.#shared[noun].add(user, problem);
    this.add(severity, problem);
  }

  /** Records a failure of `work`, at `location` unless it knows a better place. */
  async attempt<T>(
    location: Location | undefined,
    work: () => T | Promise<T>,
  ): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof Interrupted) throw error;
      for (const problem of problemsOf(error)) {
        this.add("error", { ...problem, location: problem.location ?? location });
      }
      return undefined;
    }
  }

  /** By file, then by line. */
  list(): Finding[] {
    const { cluster, template } = this.#shared;
    const worded = (found: Finding): Finding => ({
      ...found,
      ...template.worded(cluster.worded(found)),
    });
    return [...this.#found.values()].map(worded).sort(({ location: a }, { location: b }) => {
      if (a?.file !== b?.file) return (a?.file ?? "") < (b?.file ?? "") ? -1 : 1;
      return a && b ? a.line - b.line || a.column - b.column : 0;
    });
  }
}
