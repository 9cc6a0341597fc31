import { attempt, HyveError } from "../../model/errors.ts";
import { paramsHash } from "../../model/hash.ts";
import { refuseIfNeeded } from "../../reconcile/fleet/dependencies.ts";
import { describeCluster, openQuery } from "../../reconcile/query.ts";
import { namedCluster } from "../../reconcile/snapshot.ts";
import { withParamsHash } from "../../reconcile/cluster/transitions.ts";
import {
  clusterFromTemplate,
  markDeleted,
  parseDefinition,
  refuseExistingCluster,
  writeCluster,
} from "../../repo/authoring/cluster_files.ts";
import { localEngine } from "../../repo/engine.ts";
import type { Repository } from "../../repo/repository.ts";
import { findTemplate } from "../../repo/templates.ts";
import { withPrintedOutput } from "../../secrets/outputs.ts";
import { type Cli } from "../cli.ts";
import { write } from "../write.ts";
import { runFleet } from "./fleet.ts";

interface TemplateFlags {
  template: string;
  region?: string;
  set: Record<string, string>;
  reconcile: boolean;
}

const PARAM_PREFIX = "HYVE_PARAM_";

export function create(cli: Cli, name: string, flags: TemplateFlags): Promise<void> {
  return editThenReconcile(cli, name, flags, async (repository) => {
    const template = await findTemplate(repository, flags.template);
    const definition = clusterFromTemplate(template, { ...flags, name, schedule: true });
    const { origin } = await writeCluster(repository, definition);
    const { expiresAt } = definition.spec;
    return `Wrote ${origin}${expiresAt ? `. The cluster expires at ${expiresAt}` : ""}`;
  });
}

export function adopt(cli: Cli, name: string, flags: TemplateFlags): Promise<void> {
  return editThenReconcile(cli, name, flags, async (repository) => {
    const use = { ...flags, name, schedule: false };
    const template = await findTemplate(repository, flags.template);
    await refuseExistingCluster(repository, name);
    const candidate = await parseDefinition(
      repository,
      clusterFromTemplate(template, use),
      template.origin,
    );
    const engine = localEngine(repository, { dryRun: false });
    await using state = await engine.state.open(name);
    const query = await openQuery(engine);
    const status = await attempt(
      `Cannot get the status of cluster "${name}"`,
      () => query.access.status(candidate),
    );
    if (status !== "ACTIVE") {
      throw new HyveError(`Cannot adopt cluster "${name}": its status is ${status}, not ACTIVE`, {
        hint: `Check the name and the region. To make a new cluster, use "hyve cluster create".`,
      });
    }

    const described: Record<string, string> = {};
    const outputs: [string, string][] = [];
    for (const [key, value] of Object.entries(await describeCluster(query, candidate))) {
      if (key.startsWith(PARAM_PREFIX)) {
        described[key.slice(PARAM_PREFIX.length).toLowerCase()] = value;
      } else outputs.push([key, value]);
    }
    const { secrets } = await query.access.environment(candidate);
    const definition = clusterFromTemplate(template, { ...use, described });
    const { params } = await parseDefinition(repository, definition, template.origin);
    // The state goes first: a definition without its outputs could not be deleted.
    await state.archive();
    await state.update((current) => {
      const adopted = outputs.reduce<typeof current>(
        (next, [key, value]) => withPrintedOutput(next, key, value, secrets),
        { ...current, gone: undefined, lastStatus: status },
      );
      return withParamsHash(adopted, paramsHash(params));
    });
    return `Adopted. Wrote ${(await writeCluster(repository, definition)).origin}`;
  });
}

export function remove(
  cli: Cli,
  name: string,
  flags: { yes?: boolean; reconcile: boolean },
): Promise<void> {
  return editThenReconcile(cli, name, flags, async (repository) => {
    const query = await openQuery(localEngine(repository, { dryRun: true }));
    const cluster = namedCluster(query.snapshot, name);
    // A refused command must not leave a mark that a later run acts on.
    if (flags.reconcile) await refuseIfNeeded(query, cluster);
    if (!flags.yes && Deno.stdin.isTerminal() && !await agrees(cli, `Delete cluster "${name}"?`)) {
      throw new HyveError(`Cluster "${name}" was not deleted`);
    }
    await markDeleted(repository, cluster);
    const paused = cluster.pause ? ". It is paused, so nothing happens until it is resumed" : "";
    return `Set "delete: true" in ${cluster.origin}${paused}`;
  });
}

/** `edit` says what it did. */
function editThenReconcile(
  cli: Cli,
  cluster: string,
  { reconcile }: { reconcile: boolean },
  edit: (repository: Repository) => Promise<string>,
): Promise<void> {
  return runFleet(cli, { names: [cluster] }, "log", async (repository) => {
    repository.reporter.emit({ type: "notice", cluster, message: await edit(repository) });
    return reconcile;
  });
}

async function agrees({ signal }: Cli, question: string): Promise<boolean> {
  write(Deno.stderr, `${question} [y/N] `);
  const answer = new Uint8Array(256);
  const interrupted = new Promise<null>((resolve) =>
    signal.addEventListener("abort", () => resolve(null))
  );
  const length = await Promise.race([Deno.stdin.read(answer), interrupted]);
  return /^y(es)?$/i.test(new TextDecoder().decode(answer.subarray(0, length ?? 0)).trim());
}
