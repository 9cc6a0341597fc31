// Exclusive locks between processes, with flock(2). The system frees one when its process ends,
// however that happens, so a lock never goes stale. Two locks in one process also exclude each other.
import { sleep } from "./retry.ts";

const POLL_MS = 25;

export interface LockOptions {
  signal?: AbortSignal;
  /** Called once, when someone else has held the lock for `quietMs` of our wait. */
  onWait?: () => void;
  quietMs?: number;
}

/**
 * Locks a directory or a file, which is created if missing. Gives `undefined` if someone else holds
 * the lock. Throws where the file system cannot lock it, as NFS cannot lock a directory.
 */
export async function tryLock(path: string): Promise<Disposable | undefined> {
  using opened = new DisposableStack();
  const file = opened.use(await open(path));
  return file.tryLockSync(true) ? opened.move() : undefined;
}

/** Like `tryLock`, but waits. It polls, because a blocking flock cannot be aborted. */
export async function lock(path: string, options: LockOptions = {}): Promise<Disposable> {
  const { signal, onWait, quietMs = 0 } = options;
  for (let polls = 0;; polls++) {
    const held = await tryLock(path);
    if (held) return held;
    if (polls === Math.ceil(quietMs / POLL_MS)) onWait?.();
    await sleep(POLL_MS, signal);
  }
}

/**
 * Like `tryLock`, with a file that exists only while it is locked, so that it leaves nothing behind.
 * The file says who holds it.
 */
export async function tryLockFile(path: string, holder: string): Promise<Disposable | undefined> {
  for (;;) {
    using opened = new DisposableStack();
    const file = opened.use(await Deno.open(path, { create: true, write: true }));
    if (!file.tryLockSync(true)) return undefined;
    // The last holder may have removed the file since we opened it.
    const [locked, named] = [await file.stat(), await Deno.stat(path).catch(() => undefined)];
    if (locked.ino !== named?.ino) continue;
    opened.defer(() => ignoreErrors(() => Deno.removeSync(path)));
    ignoreErrors(() => {
      file.truncateSync();
      file.writeSync(new TextEncoder().encode(holder));
    });
    return opened.move();
  }
}

/** The lock holds even if the disk is full, and a file that stays behind does no harm. */
function ignoreErrors(work: () => void): void {
  try {
    work();
  } catch {
    return;
  }
}

async function open(path: string): Promise<Deno.FsFile> {
  const isDirectory = await Deno.stat(path).then((info) => info.isDirectory, () => false);
  return Deno.open(path, isDirectory ? { read: true } : { create: true, write: true, mode: 0o600 });
}
