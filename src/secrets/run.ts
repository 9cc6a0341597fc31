import { Buffer } from "node:buffer";
import { checkSize, decodeText } from "../input/text.ts";
import type { Variables } from "../model/config.ts";
import { type Limits, streamProcess } from "../system/process.ts";

/** How the programs that supply secrets are run. */
export interface ProgramOptions extends Limits {
  env: Variables;
  cwd: string;
}

/**
 * Gives what a program prints, or throws `failure` of its exit status. Its standard error is
 * dropped: it may hold secrets that Hyve has not yet learned to hide.
 */
export async function secretOutput(
  command: readonly string[],
  options: ProgramOptions & { stdin?: string },
  failure: (code: number) => Error,
): Promise<string> {
  const origin = `the output of ${command[0]}`;
  const chunks: Uint8Array[] = [];
  let size = 0;
  const code = await streamProcess(command, {
    ...options,
    onStdout(chunk): void {
      checkSize(size += chunk.length, origin);
      chunks.push(chunk);
    },
  });
  if (code !== 0) throw failure(code);
  return decodeText(Buffer.concat(chunks), origin);
}
