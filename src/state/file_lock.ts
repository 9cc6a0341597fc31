import { join } from "node:path";
import { HyveError } from "../model/errors.ts";
import { ifExists, systemReason } from "../system/files.ts";
import { tryLockFile } from "../system/lock.ts";
import type { StateLock } from "./handle.ts";

/**
 * Locks one cluster with a file beside its state. There, it keeps out every run on this checkout,
 * whatever that run's user, home or container.
 */
export async function lockCluster(
  directory: string,
  name: string,
  attempt = 1,
): Promise<StateLock> {
  const path = join(directory, `.${name}.lock`);
  const holder = `process ${Deno.pid} on ${Deno.hostname()}, since ${new Date().toISOString()}`;
  const made = await Deno.mkdir(directory).then(() => true, () => false);
  let held: Disposable | undefined;
  try {
    held = await tryLockFile(path, holder);
  } catch (error) {
    // Another run has just removed the empty directory that it had made.
    if (!await ifExists(Deno.lstat(directory)) && attempt < 3) {
      return await lockCluster(directory, name, attempt + 1);
    }
    // A run with nothing to do works in a checkout that it cannot write to.
    const unwritable = new HyveError(
      `Cannot write ${join(directory, `${name}.state.yaml`)}: ${systemReason(error)}`,
      { hint: `Check that the directory is writable, and so is .${name}.lock if it is there.` },
    );
    return { unwritable, [Symbol.asyncDispose]: () => Promise.resolve() };
  }
  if (held) {
    return {
      async [Symbol.asyncDispose](): Promise<void> {
        held[Symbol.dispose]();
        if (made) await Deno.remove(directory).catch(() => {}); // It stays unless it is empty.
      },
    };
  }
  const other = await Deno.readTextFile(path).catch(() => "");
  throw new HyveError(
    `Another run holds the lock on cluster "${name}": ${other || "a process that gave no name"}`,
    { code: "locked", hint: "Wait for it to finish, or stop it. The lock ends with its process." },
  );
}
