import { join } from "node:path";
import { HyveError } from "../model/errors.ts";
import { makePrivateDirectory, systemReason } from "../system/files.ts";
import { runProcess } from "../system/process.ts";

/** Another run has the repository, so trying again later may succeed. */
export class LockHeld extends HyveError {
  constructor(root: string, holder = "a process that could not be identified") {
    super(`Another run holds the lock on ${root}: ${holder}`, {
      hint: "Wait for it to finish, or stop it. The lock ends with its process.",
    });
  }
}

/**
 * Locks the directory itself: that leaves no file behind, holds whatever `HYVE_HOME` is, and ends
 * with the process. The holder also locks a note in its home that says who it is.
 */
export async function lockRepository(
  root: string,
  privateDirectory: string,
): Promise<AsyncDisposable> {
  await using held = new AsyncDisposableStack();
  const notePath = join(privateDirectory, "run.lock");
  try {
    await makePrivateDirectory(privateDirectory);
    const note = held.use(await Deno.open(notePath, { create: true, write: true, mode: 0o600 }));
    if (!await note.tryLock(true)) {
      throw new LockHeld(root, await Deno.readTextFile(notePath) || await kernelHolder(root));
    }
    await note.truncate();
    const directory = held.use(await Deno.open(root));
    // NFS cannot lock a directory. There, the note alone keeps out runs that share this home.
    if (!await directory.tryLock(true).catch(() => true)) {
      throw new LockHeld(root, await kernelHolder(root));
    }
    const holder = `process ${Deno.pid} on ${Deno.hostname()}, since ${new Date().toISOString()}`;
    await note.write(new TextEncoder().encode(holder));
    return held.move();
  } catch (error) {
    if (error instanceof HyveError) throw error;
    throw new HyveError(`Cannot lock ${root}: ${systemReason(error)}`, {
      hint: `Check that ${privateDirectory} is writable, or choose another place with --home.`,
    });
  }
}

/** Linux lists every lock. Deno will not read /proc without all permissions, so `cat` does. */
async function kernelHolder(root: string): Promise<string | undefined> {
  const { ino } = await Deno.stat(root);
  const { stdout } = await runProcess(["/bin/sh", "-c", "cat /proc/locks"], {
    env: { PATH: "/usr/bin:/bin" },
    timeoutMs: 10_000,
  });
  const line = new RegExp(`^\\d+: FLOCK +ADVISORY +WRITE +([1-9]\\d*) +\\w+:\\w+:${ino} `, "m");
  const pid = line.exec(stdout)?.[1];
  return pid && `process ${pid}`;
}
