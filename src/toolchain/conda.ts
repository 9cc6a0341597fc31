import type { Variables } from "../model/config.ts";
import { HyveError } from "../model/errors.ts";
import { runProcess } from "../system/process.ts";

const TIMEOUT_MS = 1_800_000;

/**
 * Unpacks conda-forge packages, each `name==version`, into a new prefix. They are Go programs, so
 * they need none of their dependencies and can be moved.
 */
export async function unpackConda(
  packages: readonly string[],
  prefix: string,
  { variables, signal }: { variables: Variables; signal?: AbortSignal },
): Promise<void> {
  const flags = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel=conda-forge"];
  const { code, stdout, stderr } = await runProcess(
    ["micromamba", "create", ...flags, `--prefix=${prefix}`, ...packages],
    { env: { ...variables, MAMBA_REGISTER_ENVS: "false" }, timeoutMs: TIMEOUT_MS, signal },
  );
  if (code === 0) return;
  throw new HyveError(`micromamba ended with exit status ${code}`, {
    detail: (stdout + stderr).trim().split("\n").slice(-8).join("\n"),
  });
}
