import { HyveError } from "../../model/errors.ts";
import { identity } from "../../model/objects.ts";
import { digestOf } from "../../source/tree.ts";
import type { ClusterContext } from "../cluster/context.ts";
import type { Effects } from "../effects.ts";
import {
  definitionFingerprint,
  desiredFingerprint,
  hashOf,
  liveFingerprint,
  stateFingerprint,
} from "./fingerprint.ts";
import type { Fingerprints } from "./format.ts";

type Context = Pick<ClusterContext, "cluster" | "snapshot" | "state" | "access">;

export const STATE = "its state";
const desiredOf = (entry: string): string => `what resource "${entry}" declares`;

/** A dry run's effects, which also note in `into` what each of them depends on. */
export function recording(effects: Effects, context: Context, into: Fingerprints): Effects {
  const { cluster, state, access } = context;
  into[STATE] = stateFingerprint(state.current);
  into["its definition"] = definitionFingerprint(cluster);
  const noteIdentity = async (): Promise<void> => {
    const reached = await access.auth(cluster) && await access.identity(cluster).catch(() => {});
    if (reached) into["the cluster that auth leads to"] = hashOf(reached.uid ?? reached.endpoint);
  };
  return {
    ...effects,
    async operate(operation, ...rest): Promise<void> {
      into[`its ${operation}, or the module that runs it`] = hashOf(await moduleDigest(context));
      await effects.operate(operation, ...rest);
    },
    async runWorkflow(hook, workflow, kubeconfig): Promise<void> {
      into[`workflow "${workflow.metadata.name}" of its ${hook} hook`] = hashOf(workflow);
      await effects.runWorkflow(hook, workflow, kubeconfig);
    },
    async forget(): Promise<void> {
      into["the removal of its definition"] = hashOf(true);
      await effects.forget();
    },
    async apply(plan, deletions, resources) {
      const { name } = plan.entry;
      await noteIdentity();
      into[desiredOf(name)] = await desiredFingerprint(plan, resources.host);
      into[`a live object of resource "${name}"`] = liveFingerprint(plan, resources.host);
      return await effects.apply(plan, deletions, resources);
    },
    async remove(removal, resources) {
      const { entry, managed, objects } = removal;
      const deleted = [
        ...managed.map(({ inventory: { kind, id } }) => `${kind} ${id}`),
        ...[...managed.flatMap((it) => it.objects), ...objects].map((it) => identity(it) + it.uid),
      ];
      if (deleted.length > 0) {
        await noteIdentity();
        into[`what is deleted of resource "${entry.name}"`] = hashOf(deleted.sort());
      }
      return await effects.remove(removal, resources);
    },
  };
}

/**
 * The real effects, with a last look at what could have changed since the plan was verified: the
 * state, which is locked only now, and each entry's sources, which are read again.
 */
export function checking(effects: Effects, context: Context, saved: Fingerprints): Effects {
  const { cluster, state } = context;
  const refuse = (what: string): never => {
    throw new HyveError(`The plan is stale: ${what} changed while it was being applied`, {
      code: "stale-plan",
      hint: `Make a new plan with "hyve diff --out FILE".`,
    });
  };
  if (saved[STATE] !== stateFingerprint(state.current)) refuse(STATE);
  // A new cluster's entries were planned without its outputs, its APIs or its default namespace.
  let isNew = false;
  return {
    ...effects,
    async operate(operation, ...rest): Promise<void> {
      isNew ||= operation === "create";
      await effects.operate(operation, ...rest);
    },
    async apply(plan, deletions, resources) {
      const subject = desiredOf(plan.entry.name);
      const isComparable = !isNew && subject in saved &&
        (plan.managed || !plan.reads.fetchedAnything);
      if (isComparable && saved[subject] !== await desiredFingerprint(plan, resources.host)) {
        refuse(`${subject} on cluster "${cluster.name}"`);
      }
      return await effects.apply(plan, deletions, resources);
    },
  };
}

async function moduleDigest({ cluster, snapshot }: Context): Promise<string | undefined> {
  const { driver } = cluster;
  if (!driver || driver.source.startsWith("plugin:")) return undefined;
  return await digestOf(await snapshot.files.module(driver, cluster));
}
