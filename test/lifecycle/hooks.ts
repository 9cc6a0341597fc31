import type { FakeCloud, Sandbox } from "../support/mod.ts";

/** In the order of a cluster's life. */
export const HOOKS = [
  "beforeCreate",
  "onCreate",
  "afterCreate",
  "preReconcile",
  "onDelete",
  "afterDelete",
];

export function workflow(name: string, run: string): object {
  const jobs = [{ name: "job", steps: [{ name: "step", run }] }];
  return { apiVersion: "v1", kind: "Workflow", metadata: { name }, spec: { jobs } };
}

/**
 * Writes a workflow for each hook, which adds itself to the cloud's calls and then runs its part of
 * `scripts`. Gives the value for `spec.workflows`.
 */
export async function loggingHooks(
  box: Sandbox,
  cloud: FakeCloud,
  scripts: Record<string, string> = {},
) {
  for (const hook of HOOKS) {
    const name = hook.toLowerCase();
    const run = `echo "${hook} $HYVE_CLUSTER_NAME" >>${cloud.log}\n${scripts[hook] ?? ""}`;
    await box.write({ [`workflows/${name}.yaml`]: workflow(name, run) });
  }
  return Object.fromEntries(HOOKS.map((hook) => [hook, [{ name: hook.toLowerCase() }]]));
}

/** The calls since last asked, without their cluster's name. */
export async function steps(cloud: FakeCloud): Promise<string> {
  return (await cloud.calls()).map((call) => call.split(" ")[0]).join(" ");
}
