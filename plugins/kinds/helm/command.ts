import { join } from "node:path";
import type { CommandResult, Reader, Writer } from "../../../src/plugin/mod.ts";
import { outputOf } from "../common.ts";

/** Helm gets this long past its own timeout, to record the failure and say what it waited for. */
const GRACE_MS = 30_000;

/** Each would send Helm to another cluster, user, namespace or store, or make it print values. */
const REDIRECTING = [
  "HELM_DEBUG",
  "HELM_DRIVER",
  "HELM_DRIVER_SQL_CONNECTION_STRING",
  "HELM_KUBEAPISERVER",
  "HELM_KUBEASGROUPS",
  "HELM_KUBEASUSER",
  "HELM_KUBECAFILE",
  "HELM_KUBECONTEXT",
  "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
  "HELM_KUBETLS_SERVER_NAME",
  "HELM_KUBETOKEN",
  "HELM_NAMESPACE",
  "KUBERNETES_MASTER",
];

export type Environment = Record<string, string | undefined>;

/**
 * The environment of Helm, with its caches under `directory` and not in the user's
 * home. Registry logins, repositories and plugins stay the user's.
 */
export function environment(directory: string): Environment {
  return {
    ...Object.fromEntries(REDIRECTING.map((name) => [name, undefined])),
    HELM_CACHE_HOME: join(directory, "helm"),
    HELM_CONTENT_CACHE: join(directory, "helm", "content"),
    HELM_REPOSITORY_CACHE: join(directory, "helm", "repository"),
    KUBECACHEDIR: join(directory, "discovery"),
  };
}

export function helmMajor(ctx: Reader): Promise<number> {
  return ctx.once("version", async () => {
    const env = environment(ctx.cacheDirectory);
    const result = await ctx.run(["helm", "version", "--short"], { env });
    return Number(outputOf(result, "Helm does not start").match(/v(\d+)/)?.[1]);
  });
}

export function execHelm(
  command: string[],
  env: Environment,
  writer: Writer,
  stdin?: string,
): Promise<CommandResult> {
  const timeoutMs = Math.min(writer.timeoutMs + GRACE_MS, 2 ** 31 - 1);
  return writer.exec(["helm", ...command], { env, stdin, timeoutMs });
}

export function timeoutFlag(ms: number): string {
  return `--timeout=${Math.max(1, Math.ceil(ms / 1000))}s`;
}
