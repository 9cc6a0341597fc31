import type { Cluster } from "../../model/cluster.ts";
import { hasErrorCode, problemOf } from "../../model/errors.ts";
import { sleep } from "../../system/retry.ts";
import type { Planner, RunOptions, StateHandle } from "../ports.ts";
import { type Snapshot, takeSnapshot } from "../snapshot.ts";
import { select, type Selection } from "./select.ts";

const LOCK_RETRY_MS = 1000;

/** The clusters of a run, with their states. Disposal frees the locks that are still held. */
export interface OpenFleet extends Selection, AsyncDisposable {
  snapshot: Snapshot;
  states: ReadonlyMap<Cluster, StateHandle>;
  /** Why a selected cluster's state could not be opened. */
  errors: ReadonlyMap<Cluster, unknown>;
}

/**
 * Reads the definitions and locks the selected clusters, all at the start. A run that took a lock
 * later could act on definitions that are older than what another run has applied since. For the
 * same reason, a run that has waited for a lock reads the definitions again.
 */
export async function openFleet(
  planner: Planner,
  options: RunOptions,
  openState: (cluster: Cluster) => Promise<StateHandle>,
): Promise<OpenFleet> {
  const deadline = Date.now() + (options.lockTimeoutMs ?? 0);
  for (let attempt = 1;; attempt++) {
    const snapshot = await takeSnapshot(planner);
    const selection = select(snapshot, options, planner.settings);
    const [states, errors] = [new Map<Cluster, StateHandle>(), new Map<Cluster, unknown>()];
    const locks = new AsyncDisposableStack();
    await Promise.all(
      selection.clusters.filter(({ pause }) => !pause).map((cluster) =>
        openState(cluster).then(
          (state) => states.set(cluster, locks.use(state)),
          (error) => errors.set(cluster, error),
        )
      ),
    );
    const locked = errors.values().find((error) => hasErrorCode(error, "locked"));
    if (!locked || Date.now() >= deadline) {
      const dispose = (): Promise<void> => locks.disposeAsync();
      return { ...selection, snapshot, states, errors, [Symbol.asyncDispose]: dispose };
    }
    await locks.disposeAsync();
    const message = `${problemOf(locked).message}; waiting for it`;
    if (attempt === 1) planner.reporter.emit({ type: "progress", message });
    await sleep(LOCK_RETRY_MS, planner.signal);
  }
}
