import type { Cluster } from "../../model/cluster.ts";
import { hasErrorCode, problemOf } from "../../model/errors.ts";
import { backoff, sleep } from "../../system/retry.ts";
import type { Planner, RunOptions, StateHandle } from "../ports.ts";
import { type Snapshot, takeSnapshot } from "../snapshot.ts";
import { select, type Selection } from "./select.ts";

export type OpenState = (cluster: Cluster, snapshot: Snapshot) => Promise<StateHandle>;

/** The clusters of a run, with their states. Disposal frees the locks that are still held. */
export interface OpenFleet extends Selection, AsyncDisposable {
  snapshot: Snapshot;
  states: ReadonlyMap<Cluster, StateHandle>;
  /**
   * Runs `cycle` on the cluster's state, and frees its lock. If another run gets the cluster before
   * this one's first write, `cycle` starts again on the state that the other run leaves.
   */
  withState<T>(cluster: Cluster, cycle: (state: StateHandle) => Promise<T>): Promise<T>;
}

/**
 * Reads the definitions and locks the selected clusters, all at the start. A run that took a lock
 * later could act on definitions that are older than what another run has applied since. For the
 * same reason, a run that has waited for a lock reads the definitions again.
 */
export async function openFleet(
  planner: Planner,
  options: RunOptions,
  openState: OpenState,
): Promise<OpenFleet> {
  const deadline = Date.now() + (options.lockTimeoutMs ?? 0);
  for (let attempt = 1;; attempt++) {
    const snapshot = await takeSnapshot(planner);
    const selection = select(snapshot, options, planner.settings);
    const [states, errors] = [new Map<Cluster, StateHandle>(), new Map<Cluster, unknown>()];
    const locks = new AsyncDisposableStack();
    await Promise.all(
      selection.clusters.filter(({ pause }) => !pause).map((cluster) =>
        openState(cluster, snapshot).then(
          (state) => states.set(cluster, locks.use(state)),
          (error) => errors.set(cluster, error),
        )
      ),
    );
    const locked = errors.values().find((error) => hasErrorCode(error, "locked"));
    if (locked && Date.now() < deadline) {
      await locks.disposeAsync();
      await waitForLock(planner, locked, attempt, deadline);
      continue;
    }

    const withState: OpenFleet["withState"] = async (cluster, cycle) => {
      if (!states.has(cluster)) throw errors.get(cluster);
      let deadline: number | undefined;
      for (let retries = 0;; retries++) {
        try {
          await using state = retries ? await openState(cluster, snapshot) : states.get(cluster)!;
          states.set(cluster, state);
          return await cycle(state);
        } catch (error) {
          if (!hasErrorCode(error, "locked")) throw error;
          deadline ??= Date.now() + (options.lockTimeoutMs ?? 0);
          // The first retry needs no wait, since the other run may have finished long ago.
          if (retries === 0) continue;
          if (Date.now() >= deadline) throw error;
          await waitForLock(planner, error, retries, deadline);
        }
      }
    };
    const dispose = (): Promise<void> => locks.disposeAsync();
    return { ...selection, snapshot, states, withState, [Symbol.asyncDispose]: dispose };
  }
}

function waitForLock(
  { reporter, signal }: Planner,
  locked: unknown,
  attempt: number,
  deadline: number,
): Promise<void> {
  const message = `${problemOf(locked).message}; waiting for it`;
  if (attempt === 1) reporter.emit({ type: "progress", message });
  return sleep(Math.min(backoff(attempt, 500, 4000), deadline - Date.now()), signal);
}
