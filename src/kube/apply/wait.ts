import { formatDuration } from "../../model/duration.ts";
import { HyveError } from "../../model/errors.ts";
import { describeObject } from "../../model/objects.ts";
import type { ObjectRef } from "../../plugin/mod.ts";
import { find } from "../read/read.ts";
import { type Readiness, readinessOf } from "./readiness.ts";
import { poll } from "../../system/retry.ts";
import type { Session } from "../read/session.ts";

/** A wait shorter than this is not worth a line. */
export const QUIET_MS = 1000;
const REPORT_INTERVAL_MS = 5000;

export const ABSENT: Readiness = { state: "pending", reason: "it does not exist" };

type ReadinessCheck = (ref: ObjectRef) => Promise<Readiness>;

interface Unready {
  ref: ObjectRef;
  state: Exclude<Readiness["state"], "ready">;
  reason: string;
}

export async function waitUntilReady(
  session: Session,
  objects: readonly ObjectRef[],
  timeoutMs: number,
  check: ReadinessCheck = async (ref) => {
    const live = await find(session, ref);
    return live ? readinessOf(live) : ABSENT;
  },
): Promise<void> {
  let unready: Unready[] = [];
  let reported = { message: "", atMs: QUIET_MS - REPORT_INTERVAL_MS };
  try {
    for await (const { number, elapsedMs } of poll(session.client.signal, timeoutMs)) {
      unready = await look(number === 1 ? objects : unready.map(({ ref }) => ref), check);
      if (unready.length === 0) return;
      const failed = unready.filter(({ state }) => state === "failed");
      if (failed.length > 0) throw notReady("Failed", failed);

      const more = unready.length > 1 ? ` and ${unready.length - 1} more` : "";
      const message = `Waiting for ${describe(unready[0]!)}${more}`;
      if (message !== reported.message && elapsedMs > reported.atMs + REPORT_INTERVAL_MS) {
        reported = { message, atMs: elapsedMs };
        session.reporter.emit({ type: "progress", message });
      }
    }
    throw notReady(`Not ready after ${formatDuration(timeoutMs)}`, unready);
  } finally {
    session.live.forget(); // What has started up may have written anything.
  }
}

async function look(objects: readonly ObjectRef[], check: ReadinessCheck): Promise<Unready[]> {
  const states = await Promise.all(objects.map(async (ref) => ({ ref, ...await check(ref) })));
  return states.filter((it) => it.state !== "ready");
}

function describe({ ref, reason }: Unready): string {
  return `${describeObject(ref)} (${reason})`;
}

function notReady(lead: string, objects: readonly Unready[]): HyveError {
  const timedOut = objects.some(({ state }) => state === "pending");
  return new HyveError(`${lead}: ${objects.map(describe).join("; ")}`, {
    hint: `See "kubectl describe" for more.` +
      (timedOut ? ` If it needs longer, raise the entry's "timeout".` : ""),
  });
}
