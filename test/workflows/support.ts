import type { Sandbox } from "../support/mod.ts";

export function workflow(name: string, spec: object): object {
  return { apiVersion: "hyve.io/v1alpha1", kind: "Workflow", metadata: { name }, spec };
}

/** Writes `workflows/w.yaml` into a repository. */
export function writeWorkflow(box: Sandbox, spec: object): Promise<void> {
  return box.write({ "hyve.yaml": "", "workflows/w.yaml": workflow("w", spec) });
}

/** `spec.jobs` with one job, `j`. */
export function oneJob(...steps: object[]): object[] {
  return [{ name: "j", steps }];
}

/** A step that adds a line to the file `notes`. The shell expands the line. */
export function note(line: string): { run: string } {
  return { run: `printf '%s\\n' "${line}" >>"$HYVE_REPOSITORY_PATH/notes"` };
}

/** The lines noted since it was last asked. */
export async function notes(box: Sandbox): Promise<string[]> {
  if (!box.exists("notes")) return [];
  const text = await box.read("notes");
  await box.remove("notes");
  return text.split("\n").slice(0, -1);
}
