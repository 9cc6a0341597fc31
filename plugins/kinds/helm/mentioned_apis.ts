// Which APIs a chart may ask for with `.Capabilities.APIVersions`. Helm has no way to say, and the
// argument is often a variable, so every API name that the chart's files spell out counts.
import type { Buffer } from "node:buffer";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

const API = /(?<![\w./@-])[a-z][a-z\d.-]*\/v\d+((alpha|beta)\d+)?(\/[A-Z]\w*)?(?![\w./-])/g;
const NOT_RENDERED = /\.md$|(^|\/)\./;
const TAR_BLOCK = 512;
const MOST_NESTED = 5;

/** Each is `group/version` or `group/version/Kind`. A chart that never asks has none. */
export function mentionedApis(texts: Iterable<string>): string[] {
  const apis = new Set<string>();
  let asks = false;
  for (const text of texts) {
    asks ||= text.includes(".APIVersions");
    for (const api of text.match(API) ?? []) apis.add(api);
  }
  return asks ? [...apis].sort() : [];
}

/** The files of a chart's directory or archive, with those of its subcharts. */
export function* chartTexts(path: string): Generator<string> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) yield* textsIn(readFileSync(path));
  for (const name of stats?.isDirectory() ? readdirSync(path) : []) {
    if (!NOT_RENDERED.test(name)) yield* chartTexts(join(path, name));
  }
}

function* textsIn(file: Buffer, depth = 0): Generator<string> {
  const tar = depth < MOST_NESTED ? unzipped(file) : undefined;
  if (!tar) return yield file.toString("latin1");
  for (let at = 0; at < tar.length && tar[at] !== 0;) {
    const size = parseInt(tar.toString("latin1", at + 124, at + 136), 8);
    if (!(size >= 0)) return;
    const name = tar.toString("latin1", at, at + 100).replace(/^\.\/|\0.*/gs, "");
    at += TAR_BLOCK;
    if (!NOT_RENDERED.test(name)) yield* textsIn(tar.subarray(at, at + size), depth + 1);
    at += Math.ceil(size / TAR_BLOCK) * TAR_BLOCK;
  }
}

function unzipped(file: Buffer): Buffer | undefined {
  if (file[0] !== 0x1f || file[1] !== 0x8b) return undefined;
  try {
    // Helm loads no larger chart either.
    return gunzipSync(file, { maxOutputLength: 100 * 2 ** 20 });
  } catch {
    return undefined; // Helm has read the chart, so this is only some file in it.
  }
}
