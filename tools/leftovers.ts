import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Everything that a test starts has the run's private directory as its TMPDIR or in a flag. */
function startedIn(scratch: string): { pid: number; command: string }[] {
  return readdirSync("/proc").filter((name) => /^\d+$/.test(name)).flatMap((pid) => {
    try {
      const read = (file: string): string[] =>
        readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
      const words = read("cmdline");
      const ours = words.some((word) => word.startsWith("--") && word.includes(`=${scratch}/`)) ||
        read("environ").some((entry) => `${entry}/`.startsWith(`TMPDIR=${scratch}/`));
      return ours ? [{ pid: Number(pid), command: words.join(" ").slice(0, 200) }] : [];
    } catch {
      // It has ended, or is another user's.
      return [];
    }
  });
}

/** Ends the processes that a test run left behind, and gives their command lines. Linux only. */
export async function endLeftovers(scratch: string): Promise<string[]> {
  if (Deno.build.os !== "linux" || startedIn(scratch).length === 0) return [];
  // Some are already on their way out.
  await sleep(2000);
  return startedIn(scratch).flatMap(({ pid, command }) => {
    try {
      Deno.kill(pid, "SIGKILL");
      return [command];
    } catch {
      return [];
    }
  });
}
