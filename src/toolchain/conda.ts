import type { Variables } from "../model/config.ts";
import { HyveError } from "../model/errors.ts";
import { runProcess } from "../system/process.ts";

const TIMEOUT_MS = 1_800_000;

interface CondaOptions {
  variables: Variables;
  signal?: AbortSignal;
  /** Go programs need none. A prefix that has them cannot be moved. */
  dependencies?: boolean;
}

/** Unpacks conda-forge packages, each `name` or `name==version`, into a new prefix. */
export async function unpackConda(
  packages: readonly string[],
  prefix: string,
  { variables, signal, dependencies = false }: CondaOptions,
): Promise<void> {
  const flags = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"];
  if (!dependencies) flags.push("--no-deps");
  const { code, stdout, stderr } = await runProcess(
    ["micromamba", "create", ...flags, `--prefix=${prefix}`, ...packages],
    { env: { ...variables, MAMBA_REGISTER_ENVS: "false" }, timeoutMs: TIMEOUT_MS, signal },
  );
  if (code === 0) return;
  throw new HyveError(`micromamba ended with exit status ${code}`, {
    detail: (stdout + stderr).trim().split("\n").slice(-8).join("\n"),
  });
}
