// Only a run from source uses this file. tools/build.ts calls it, and ships its result instead.
/// <reference lib="deno.unstable" />
import { HyveError } from "../model/errors.ts";

/** The page's script and style sheet, each as one file. */
export async function bundlePage(): Promise<{ script: string; style: string }> {
  const [script, style] = [await bundle("./page/main.tsx"), await bundle("./page/style.css")];
  return { script, style };
}

async function bundle(entry: string): Promise<string> {
  const entrypoints = [import.meta.resolve(entry)];
  const { errors, outputFiles } = await Deno.bundle({ entrypoints, platform: "browser" });
  if (errors[0]) throw new HyveError(`Cannot bundle ${entry}: ${errors[0].text}`);
  return outputFiles![0]!.text();
}
