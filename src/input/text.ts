import { Buffer } from "node:buffer";
import { HyveError } from "../model/errors.ts";
import { ifExists, systemReason } from "../system/files.ts";
import { LIMITS, SIZE_LIMIT_TEXT } from "./limits.ts";

export interface Encoding {
  charset: "utf-8" | "utf-16le" | "utf-16be";
  byteOrderMark: boolean;
}

/** A file's text without its byte order mark. Line ends are left as they are. */
export async function readText(path: string, origin: string = path): Promise<string> {
  const text = await readOptionalText(path, origin);
  if (text !== undefined) return text;
  throw new HyveError(`Cannot read ${origin}: no such file`, {
    hint: "Check the path. A relative one starts at the repository's root.",
  });
}

export async function readOptionalText(
  path: string,
  origin: string = path,
): Promise<string | undefined> {
  const bytes = await readBytes(path, origin);
  return bytes && decodeText(bytes, origin);
}

/** `undefined` when there is no such file. */
export async function readBytes(path: string, origin: string): Promise<Uint8Array | undefined> {
  try {
    const info = await ifExists(Deno.stat(path));
    if (!info) return undefined;
    checkSize(info.size, origin);
    return info.isFile ? await ifExists(Deno.readFile(path)) : await readStream(path, origin);
  } catch (error) {
    if (error instanceof HyveError) throw error;
    throw new HyveError(`Cannot read ${origin}: ${systemReason(error)}`);
  }
}

export function checkSize(size: number, origin: string): void {
  if (size <= LIMITS.size) return;
  throw new HyveError(`Cannot read ${origin}: it is larger than the limit of ${SIZE_LIMIT_TEXT}`, {
    hint: "Split it into several files.",
  });
}

export function decodeText(bytes: Uint8Array, origin: string): string {
  const { charset } = detectEncoding(bytes);
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    const text = new TextDecoder(charset).decode(bytes);
    const lines = text.slice(0, text.indexOf("\ufffd")).split("\n");
    throw new HyveError(`The text is not valid ${charset.toUpperCase()}`, {
      location: { file: origin, line: lines.length, column: lines.at(-1)!.length + 1 },
      hint: "Save the file as UTF-8.",
    });
  }
}

export function detectEncoding([first, second, third]: Uint8Array): Encoding {
  if (first === 0xff && second === 0xfe) return { charset: "utf-16le", byteOrderMark: true };
  if (first === 0xfe && second === 0xff) return { charset: "utf-16be", byteOrderMark: true };
  // Without a mark, UTF-16 shows in the zero byte of its first, ASCII, character.
  if (first && second === 0) return { charset: "utf-16le", byteOrderMark: false };
  if (first === 0 && second) return { charset: "utf-16be", byteOrderMark: false };
  return { charset: "utf-8", byteOrderMark: first === 0xef && second === 0xbb && third === 0xbf };
}

export function encodeText(text: string, { charset, byteOrderMark }: Encoding): Uint8Array {
  const marked = byteOrderMark ? `\ufeff${text}` : text;
  if (charset === "utf-8") return Buffer.from(marked);
  const bytes = Buffer.from(marked, "utf16le");
  return charset === "utf-16be" ? bytes.swap16() : bytes;
}

/** A pipe, as some password managers make of `.env`, has no size to check beforehand. */
async function readStream(path: string, origin: string): Promise<Uint8Array> {
  using file = await Deno.open(path);
  const chunks: Uint8Array[] = [];
  const buffer = new Uint8Array(65_536);
  for (let size = 0, count; (count = await file.read(buffer)) !== null;) {
    checkSize(size += count, origin);
    chunks.push(buffer.slice(0, count));
  }
  return Buffer.concat(chunks);
}
