import { createHash } from "node:crypto";
import { basename, join } from "node:path";
import type { Variables } from "../model/config.ts";
import { HyveError, problemsOf } from "../model/errors.ts";
import { runProcess } from "../system/process.ts";
import type { Release } from "./catalog.ts";

/** A slow download goes on for as long as it takes; a silent one does not. */
const SILENCE_MS = 60_000;
const UNPACK_MS = 300_000;
const PROGRESS_MS = 2_000;

export interface DownloadOptions {
  variables: Variables;
  signal?: AbortSignal;
  /** Told every few seconds how far the download is, such as `12 of 64 MB`. */
  progress(amount: string): void;
}

/** Fetches a release into an empty directory, checks it, and gives the path of the program. */
export async function download(
  release: Release,
  directory: string,
  options: DownloadOptions,
): Promise<string> {
  const { variables, signal } = options;
  const [url, list] = [mirrored(release.url, variables), mirrored(release.checksums, variables)];
  const [file, listFile] = [join(directory, "download"), join(directory, "checksums")];

  await save(list, listFile, options);
  const expected = findChecksum(await Deno.readTextFile(listFile), basename(url));
  if (!expected) throw new HyveError(`${shown(list)} has no SHA-256 for ${basename(url)}`);
  const actual = await save(url, file, options);
  if (actual !== expected) {
    throw new HyveError(`${shown(url)} does not match its checksum`, {
      detail: `expected ${expected}\nreceived ${actual}`,
      hint: "It was not installed. Try again, and check any proxy or mirror on the way.",
    });
  }
  if (!release.member) return file;

  const { code, stderr } = await runProcess(
    ["tar", "-xzf", file, "--no-same-owner", "-C", directory, release.member],
    { env: variables, timeoutMs: UNPACK_MS, signal },
  );
  if (code !== 0) throw new HyveError(`tar cannot unpack ${shown(url)}`, { detail: stderr.trim() });
  return join(directory, release.member);
}

/** Reads a lone digest, or the line for `name` in the output of `sha256sum`. */
export function findChecksum(text: string, name: string): string | undefined {
  for (const line of text.split("\n")) {
    const [, digest, file] = line.trim().match(/^([0-9a-f]{64})(?:\s+\*?(.+))?$/i) ?? [];
    if (digest && (file === undefined || basename(file) === name)) return digest.toLowerCase();
  }
  return undefined;
}

/** With `HYVE_TOOLS_MIRROR`, `https://HOST/PATH` is fetched as `MIRROR/HOST/PATH`. */
function mirrored(url: string, { HYVE_TOOLS_MIRROR: mirror }: Variables): string {
  if (!mirror) return url;
  if (!/^https?:$/.test(URL.parse(mirror)?.protocol ?? "")) {
    throw new HyveError("HYVE_TOOLS_MIRROR is not an http or https URL");
  }
  return `${mirror.replace(/\/+$/, "")}/${url.slice("https://".length)}`;
}

/** A mirror's URL may hold a password. */
function shown(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

/** Streams a URL into a file, and gives its SHA-256. */
async function save(url: string, path: string, options: DownloadOptions): Promise<string> {
  const silence = new AbortController();
  const signal = AbortSignal.any([silence.signal, options.signal ?? silence.signal]);
  const megabytes = (bytes: number): number => Math.round(bytes / 1e6);
  let [received, total, heard] = [0, 0, Date.now()];
  const ticker = setInterval(() => {
    options.progress(`${megabytes(received)}${total ? ` of ${megabytes(total)}` : ""} MB`);
    if (Date.now() - heard > SILENCE_MS) silence.abort(new Error("The server stopped answering"));
  }, PROGRESS_MS);
  try {
    const response = await fetch(url, { signal });
    if (!response.ok) {
      await response.body?.cancel();
      throw new Error(`HTTP ${response.status} ${response.statusText}`);
    }
    total = Number(response.headers.get("content-length"));
    const hash = createHash("sha256");
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, output): void {
        [received, heard] = [received + chunk.length, Date.now()];
        hash.update(chunk);
        output.enqueue(chunk);
      },
    });
    await Deno.writeFile(path, response.body?.pipeThrough(counter) ?? new Uint8Array());
    return hash.digest("hex");
  } catch (error) {
    options.signal?.throwIfAborted();
    const [{ message, detail }] = problemsOf(error);
    throw new HyveError(`${shown(url)} did not arrive`, {
      detail: (detail ?? message).replaceAll(url, shown(url)),
      hint: "Check the network, or set HYVE_TOOLS_MIRROR. With micromamba, conda-forge is used.",
    });
  } finally {
    clearInterval(ticker);
  }
}
