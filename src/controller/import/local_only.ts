import type { DriverReference } from "../../model/cluster.ts";
import { isMarkedToLeave } from "../../model/cluster_schema.ts";
import { describeEnvSource, type EnvSource } from "../../model/env_from.ts";
import type { Problem } from "../../model/errors.ts";
import { isRecord } from "../../model/objects.ts";
import { isLocal } from "../../source/address.ts";

const PUBLISH = "Publish it with git, and refer to it as host/org/repo[//path][@version].";
const URL_OR_GIT_SOURCE = /^[a-z][\w+.-]*:\/\/|^[^/.][^/]*\.[^/]+\/[^/]+\/[^/]+/;

/** What a definition takes from this machine, and no custom resource can hold. */
export function localOnly(
  { driver, envFrom = [] }: { driver?: DriverReference; envFrom?: readonly EnvSource[] },
  entries: Record<string, unknown>[],
): Problem[] {
  const problems: Problem[] = [];
  const refuse = (message: string, hint = PUBLISH): number => problems.push({ message, hint });
  if (driver && isLocal(driver.source)) refuse(`the module ${driver.source} is local`);
  if (driver?.source === "plugin:kubeconfig") {
    refuse(
      "the module plugin:kubeconfig reads this machine's files",
      "Use an authOnly module from git that writes a variable to $KUBECONFIG.",
    );
  }
  for (const source of envFrom.filter(({ secret }) => secret === undefined)) {
    refuse(
      `${describeEnvSource(source)} is local`,
      'Put its variables in a Secret, and write "secret: NAME" in its place.',
    );
  }
  for (const { name, helm, kustomize } of entries.filter((entry) => !isMarkedToLeave(entry))) {
    const { chart, repo, valuesFiles } = isRecord(helm) ? helm : {};
    if (chart && !repo && !URL_OR_GIT_SOURCE.test(String(chart))) {
      refuse(
        `the chart ${chart} of resource "${name}" is local`,
        "Give the URL of its repository as helm.repo, or refer to it as a git source.",
      );
    }
    for (const file of Array.isArray(valuesFiles) ? valuesFiles.map(String).filter(isLocal) : []) {
      refuse(`the values file ${file} of resource "${name}" is local`);
    }
    if (isRecord(kustomize) && isLocal(String(kustomize.path))) {
      refuse(`the kustomization ${kustomize.path} of resource "${name}" is local`);
    }
  }
  return problems;
}
