import { join } from "node:path";
import { HyveError } from "../model/errors.ts";
import { systemReason } from "../system/files.ts";
import { tryLockFile } from "../system/lock.ts";
import type { StateLock } from "./handle.ts";

/**
 * Locks one cluster with a file beside its state. There, it keeps out every run on this checkout,
 * whatever that run's user, home or container.
 */
export async function lockCluster(directory: string, name: string): Promise<StateLock> {
  const path = join(directory, `.${name}.lock`);
  const holder = `process ${Deno.pid} on ${Deno.hostname()}, since ${new Date().toISOString()}`;
  let held: Disposable | undefined;
  try {
    await Deno.mkdir(directory, { recursive: true });
    held = await tryLockFile(path, holder);
  } catch (error) {
    // A run with nothing to do works in a checkout that it cannot write to.
    const unwritable = new HyveError(
      `Cannot write ${join(directory, `${name}.state.yaml`)}: ${systemReason(error)}`,
      { hint: `Check that the directory is writable, and so is .${name}.lock if it is there.` },
    );
    return { unwritable, [Symbol.asyncDispose]: () => Promise.resolve() };
  }
  if (held) return { [Symbol.asyncDispose]: () => Promise.resolve(held[Symbol.dispose]()) };
  const other = await Deno.readTextFile(path).catch(() => "");
  throw new HyveError(
    `Another run holds the lock on cluster "${name}": ${other || "a process that gave no name"}`,
    { code: "locked", hint: "Wait for it to finish, or stop it. The lock ends with its process." },
  );
}
