// Kubernetes deletes a Job with `ttlSecondsAfterFinished`, so only the state knows that it has run.
import type { KubeReader } from "../../kube/contract.ts";
import type { Variables } from "../../model/config.ts";
import { canonicalJson, sameHash, sha256 } from "../../model/hash.ts";
import { identity, isExpiringJob, refOf } from "../../model/objects.ts";
import type { AppliedResource, ClusterState, TrackedObject } from "../../model/state.ts";
import type { Change, Comparison, KubeObject } from "../../plugin/mod.ts";
import { withoutSecretStrings } from "../../secrets/policy.ts";

type Run = NonNullable<TrackedObject["ran"]>;

/**
 * Flags each Job that has run and is gone. Given the entry's `hash`, it must have run as it is now
 * declared. A managed kind judges that for itself. `justApplied` counts as a run.
 */
export function markExpired(
  comparisons: Comparison[],
  state: ClusterState,
  kube: KubeReader,
  secrets: Variables,
  { hash, justApplied }: { hash?: string; justApplied?: boolean },
): Promise<Comparison[]> {
  async function hasRun(job: KubeObject): Promise<boolean> {
    const [record, tracked] = trackedIn(state, job) ?? [];
    // A state from before runs were recorded has only the apply that finished.
    const before = tracked?.ran ?? (record?.unfinished || tracked?.pending ? undefined : {});
    if (!record || !before) return false;
    const now = await runOf(job, kube, secrets);
    // What the Job made was deleted with its namespace.
    if (before.namespace && now && before.namespace !== now.namespace) return false;
    if (hash === undefined) return true;
    return before.declaration && now
      ? before.declaration === now.declaration
      : sameHash(record.sourceSHA256, hash);
  }
  return Promise.all(comparisons.map(async (comparison) => {
    const { object, change, uid } = comparison;
    if (!change || !isExpiringJob(object)) return comparison;
    const live = uid ? await kube.get(refOf(object)) : undefined;
    if (live && !live.metadata.deletionTimestamp) return comparison;
    return justApplied || await hasRun(object) ? { ...comparison, expired: true } : comparison;
  }));
}

/** The flagged Jobs that none of `changes` makes again, by identity. */
export function expiredOf(
  comparisons: readonly Comparison[],
  changes: readonly Change[],
): Set<string> {
  const jobs = comparisons.filter(({ expired }) => expired).map(({ object }) => refOf(object));
  const written = changes.map((change) => identity({ apiVersion: "", ...change }));
  return new Set(jobs.map(identity)).difference(new Set(written));
}

/** Gives the change to an entry's record which says that these Jobs have run. */
export async function recordRuns(
  jobs: readonly KubeObject[],
  kube: KubeReader,
  secrets: Variables,
): Promise<(record: AppliedResource) => AppliedResource> {
  const runs = new Map<string, Run>();
  for (const job of jobs) runs.set(identity(refOf(job)), await runOf(job, kube, secrets) ?? {});
  return (record) => ({
    ...record,
    objects: record.objects.map((tracked) =>
      runs.has(identity(tracked)) ? { ...tracked, ran: runs.get(identity(tracked)) } : tracked
    ),
  });
}

/**
 * The state is committed, so the Job's hash leaves out secret variables. A chart may put in others,
 * so it also has a key that only the cluster knows: the UID of the namespace's `default`
 * ServiceAccount. `undefined` if that cannot be read.
 */
async function runOf(
  job: KubeObject,
  kube: KubeReader,
  secrets: Variables,
): Promise<Run | undefined> {
  const { namespace } = job.metadata;
  const ref = { apiVersion: "v1", kind: "ServiceAccount", namespace, name: "default" };
  return await kube.get(ref).then((account) => {
    if (!account) return {};
    const keyed = (value: unknown): string =>
      sha256(canonicalJson([account.metadata.uid, value])).slice(0, 32);
    return { namespace: keyed(namespace), declaration: keyed(withoutSecretStrings(job, secrets)) };
  }, () => undefined);
}

/** Any entry will do, since one may be renamed. */
function trackedIn(
  state: ClusterState,
  job: KubeObject,
): [AppliedResource, TrackedObject] | undefined {
  const found = Object.values(state.appliedResources).flatMap((record) =>
    record.objects.filter((tracked) => identity(tracked) === identity(refOf(job)))
      .map((tracked): [AppliedResource, TrackedObject] => [record, tracked])
  );
  return found.find(([, { ran }]) => ran) ?? found[0];
}
