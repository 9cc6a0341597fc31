// Keeps a copy of what the server knows.
import { useEffect, useRef, useState } from "preact/hooks";
import type { ClusterView, DiffView, ExecutionView, StatusView } from "../http/schemas.ts";
import { ApiError, get, getIfFound, listen } from "./api.ts";
import { type Log, updateLog } from "./log.ts";

/** However fast events come, the page is drawn no more often than this. */
const PAUSE_MS = 250;

/** What the reader has opened. Without a run, the log follows the latest. */
export interface Focus {
  cluster?: string;
  run?: string;
}

export interface Snapshot {
  status: StatusView;
  clusters: ClusterView[];
  executions: ExecutionView[];
  diff?: DiffView;
  log?: Log;
}

export interface Live {
  snapshot?: Snapshot;
  trouble?: "refused" | "offline";
  refresh(): void;
}

export function useLive(focus: Focus): Live {
  const [state, setState] = useState<Omit<Live, "refresh">>({});
  const latest = useRef({ focus, state });
  latest.current = { focus, state };

  const [refresh] = useState(() =>
    oneAtATime(async () => {
      const { focus, state: { snapshot } } = latest.current;
      try {
        setState({ snapshot: await load(focus, snapshot?.log) });
      } catch (error) {
        const refused = error instanceof ApiError && error.status === 401;
        setState({ snapshot, trouble: refused ? "refused" : "offline" });
      }
    })
  );
  useEffect(refresh, [focus.cluster, focus.run]);
  useEffect(() => {
    const stop = new AbortController();
    listen(refresh, stop.signal);
    return () => stop.abort();
  }, []);
  return { ...state, refresh };
}

async function load({ cluster, run }: Focus, log: Log | undefined): Promise<Snapshot> {
  // First, so that a run is never shown as finished beside the grid from before it.
  const executions = await get<ExecutionView[]>("executions");
  const [status, clusters, diff, newLog] = await Promise.all([
    get<StatusView>("status"),
    get<ClusterView[]>("clusters"),
    cluster
      ? getIfFound<DiffView>(`clusters/${encodeURIComponent(cluster)}/diff?cached=true`)
      : undefined,
    updateLog(log, executions, run),
  ]);
  return { status, clusters, executions, diff, log: newLog };
}

/** Calls that come while `work` is under way are merged into one more. */
function oneAtATime(work: () => Promise<void>): () => void {
  let wanted = false;
  let working = false;
  async function drain(): Promise<void> {
    working = true;
    while (wanted) {
      wanted = false;
      await work();
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    working = false;
  }
  return () => {
    wanted = true;
    if (!working) drain();
  };
}
