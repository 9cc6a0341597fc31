import {
  chooseContext,
  parseKubeconfig,
  resolveContext,
} from "../../kube/kubeconfig/kubeconfig.ts";
import { type Owner, withCluster, withoutClusters } from "../../kube/kubeconfig/edit.ts";
import { HomeKubeconfig } from "../../kube/kubeconfig/home.ts";
import { attempt, HyveError } from "../../model/errors.ts";
import { openQuery } from "../../reconcile/query.ts";
import { namedCluster } from "../../reconcile/snapshot.ts";
import { fileDefinitions } from "../../repo/definitions.ts";
import { localEngine } from "../../repo/engine.ts";
import type { Repository } from "../../repo/repository.ts";
import type { Cli } from "../cli.ts";

export async function authenticate(cli: Cli, name: string, method?: string): Promise<void> {
  const repository = await cli.repository();
  const { root, reporter, signal, variables } = repository;
  const { snapshot, access } = await openQuery(localEngine(repository, { dryRun: false }));
  const cluster = namedCluster(snapshot, name);
  const { text } = await attempt(
    `Cannot get access to cluster "${name}"`,
    () => access.authenticate(cluster, method),
  );
  const entries = parseKubeconfig(text, name);
  const resolved = resolveContext(entries, chooseContext(entries, name))!;

  const home = new HomeKubeconfig(variables);
  using _lock = await home.lock(signal, reporter.emit);
  const merged = withCluster(await home.read(), { repository: root, cluster: name }, resolved);
  await home.update(() => merged.text);
  const { context } = merged;
  if (variables.KUBECONFIG && !variables.KUBECONFIG.split(":").includes(home.path)) {
    const message = `KUBECONFIG is set, so kubectl in this shell does not read ${home.path}`;
    reporter.emit({ type: "warning", message });
  }
  if (context !== name && hasContext(merged.text, name)) {
    reporter.emit({
      type: "warning",
      message: `The context "${name}" is not this repository's, so it was left as it is`,
      hint: `To replace it: kubectl config delete-context ${name} && ` +
        `kubectl config rename-context ${context} ${name}`,
    });
  }
  cli.print(
    { cluster: name, context, path: home.path },
    `The current context of ${home.path} is now "${context}"`,
  );
}

/** Needs no definition, so that it also works for a cluster that is gone. */
export async function deauthenticate(cli: Cli, name: string): Promise<void> {
  const repository = await cli.repository({ skipPlugins: true });
  const removed = await remove(repository, (cluster) => cluster === name, false);
  const left = await new HomeKubeconfig(repository.variables).read();
  if (removed.length === 0 && hasContext(left, name)) {
    repository.reporter.emit({
      type: "warning",
      message: `The context "${name}" stays, since "hyve cluster auth" did not write it here`,
      hint: `To remove it: kubectl config delete-context ${name}`,
    });
  }
  const none = `~/.kube/config has no context that this repository wrote for "${name}"`;
  cli.print({ removed }, removed.map((context) => `Removed context ${context}`).join("\n") || none);
}

export async function sync(cli: Cli, dryRun: boolean): Promise<void> {
  const repository = await cli.repository();
  const { clusters, broken } = await fileDefinitions(repository).list();
  const nameless = broken.find(({ name }) => name === undefined);
  if (nameless) {
    throw new HyveError(`Cannot tell which clusters are gone, since ${nameless.origin} is broken`, {
      hint: `"hyve validate" says what is wrong with it.`,
    });
  }
  const defined = new Set([...clusters, ...broken].map(({ name }) => name));
  const removed = await remove(repository, (cluster) => !defined.has(cluster), dryRun);
  const verb = dryRun ? "DRY RUN: would remove" : "Removed";
  const lines = removed.map((context) => `${verb} context ${context}`);
  cli.print({ dryRun, removed }, lines.join("\n") || "No context is stale");
}

/** Removes the entries that this repository wrote for the chosen clusters, and names the contexts. */
async function remove(
  { root, reporter, signal, variables }: Repository,
  chosen: (cluster: string) => boolean,
  dryRun: boolean,
): Promise<string[]> {
  const home = new HomeKubeconfig(variables);
  const isChosen = (owner: Owner): boolean => owner.repository === root && chosen(owner.cluster);
  using _lock = await home.lock(signal, reporter.emit);
  const { text, contexts } = withoutClusters(await home.read(), isChosen);
  if (!dryRun) await home.update(() => text);
  return contexts;
}

function hasContext(kubeconfig: string, name: string): boolean {
  return parseKubeconfig(kubeconfig, "~/.kube/config").context.has(name);
}
