import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Running } from "../../test/support/mod.ts";

const SAMPLE_MS = 2;

/** The most resident memory, in MB, of all the descendants of a process together. Needs Linux. */
export async function peakMemory(running: Running): Promise<number | undefined> {
  if (Deno.build.os !== "linux") return undefined;
  const ended = running.result.then(() => true);
  let peakKb = 0;
  do peakKb = Math.max(peakKb, descendantsKb(running.pid)); while (
    !await Promise.race([ended, sleep(SAMPLE_MS)])
  );
  return Math.round(peakKb / 1024);
}

function descendantsKb(pid: number): number {
  // Between fork and exec, a child shows its parent's pages as its own.
  const ownKb = (child: number): number =>
    read(child, "cmdline") === read(pid, "cmdline") ? 0 : residentKb(child);
  return childrenOf(pid).reduce((sum, child) => sum + ownKb(child) + descendantsKb(child), 0);
}

function residentKb(pid: number): number {
  return Number(read(pid, "status").match(/^VmRSS:\s*(\d+)/m)?.[1] ?? 0);
}

function childrenOf(pid: number): number[] {
  return unlessEnded(() => readdirSync(`/proc/${pid}/task`), [])
    .flatMap((thread) => read(pid, `task/${thread}/children`).match(/\d+/g) ?? [])
    .map(Number);
}

function read(pid: number, file: string): string {
  return unlessEnded(() => readFileSync(`/proc/${pid}/${file}`, "utf8"), "");
}

function unlessEnded<T>(look: () => T, otherwise: T): T {
  try {
    return look();
  } catch {
    return otherwise;
  }
}
