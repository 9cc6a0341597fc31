import { HyveError } from "../../model/errors.ts";
import { backoff, sleep } from "../../system/retry.ts";
import type { Mirror } from "./mirror.ts";

/** A remote that answers with a refusal may only have been busy, but seldom for long. */
const MAX_REFUSALS = 3;

export interface Swap {
  branch: string;
  /** Absent for a new branch. */
  from: string | undefined;
  to: string;
  /** Whether a remote that does not answer is worth another try. */
  mayRetry(): boolean;
}

/** Moves a branch by compare-and-swap. Gives false if someone else has moved it. */
export async function swap(mirror: Mirror, { branch, from, to, mayRetry }: Swap): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  for (let attempt = 1, refusals = 0;; attempt++) {
    const { code, stdout, stderr } = await mirror.push(ref, to, from);
    if (code === 0) return true;
    // The push may have been accepted, and only the reply lost. The remote's branch tells.
    const refs = await mirror.remoteRefs([ref], { uninterrupted: true }).catch(() => undefined);
    if (refs && refs.get(ref) !== from) return refs.get(ref) === to;
    const refusal = stdout.match(/^!\t.*\t(.*)$/m)?.[1];
    if ((refs && ++refusals === MAX_REFUSALS) || !mayRetry()) {
      throw new HyveError(`Cannot push the branch ${branch} to ${mirror.url}`, {
        detail: [refusal, stderr].filter(Boolean).join("\n"),
        hint: "The remote must be reachable, and let this checkout push to that branch.",
      });
    }
    await sleep(backoff(attempt, 250, 4000));
  }
}
