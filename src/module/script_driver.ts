import type { Warn } from "../input/document.ts";
import type { Cluster } from "../model/cluster.ts";
import { HyveError } from "../model/errors.ts";
import type { Operation } from "../plugin/mod.ts";
import type { Driver, DriverHost, OperationCall } from "./contract.ts";
import { acceptCredentials } from "./credentials.ts";
import { clusterVariables, kubeconfigFiles, timeoutOf } from "./environment.ts";
import type { Script } from "./executor.ts";
import type { ModuleFiles } from "./module_files.ts";

/** A module that is a directory of scripts. An operation that it lacks does nothing. */
export function scriptDriver(files: ModuleFiles, cluster: Cluster, host: DriverHost): Driver {
  const { metadata, spec: { requirements, runner } } = files.manifest;
  const warned = new Set<string>();

  async function scriptFor(
    operation: Operation,
    call: OperationCall,
    method?: string,
  ): Promise<Script | undefined> {
    const { attempt, onOutput, reporter, signal } = call;
    const warn: Warn = (problem) => {
      const key = JSON.stringify(problem);
      if (!warned.has(key)) reporter.emit({ type: "warning", ...problem });
      warned.add(key);
    };
    files.warnings.forEach(warn);
    const prepared = await files.prepare(operation, warn, method);
    if (!prepared) return undefined;
    const collect = prepared.exportsKubeconfig ? "file" : "file-or-home";
    return {
      cluster,
      step: operation,
      body: prepared.body,
      module: {
        directory: files.directory,
        image: runner?.image,
        env: requirements.env.filter(({ injected }) => !injected),
      },
      variables: call.variables,
      env: clusterVariables(cluster, call),
      files: kubeconfigFiles(call.mgmtKubeconfig),
      tools: requirements.tools,
      deps: prepared.deps,
      collectKubeconfig: operation === "auth" ? collect : undefined,
      timeoutMs: timeoutOf(operation, host.timeouts),
      attempt,
      onOutput,
      reporter,
      signal,
    };
  }

  return {
    provisions: metadata.type !== "authOnly",
    mgmtCluster: requirements.mgmtCluster || undefined,
    has: (operation) => files.fileOf(operation) !== undefined,
    async run(operation, call) {
      const script = await scriptFor(operation, call);
      return script ? (await host.executor.run(script)).outputs : {};
    },
    async resumeCreate(call) {
      if (!host.executor.resume) return false;
      const script = await scriptFor("create", call);
      return Boolean(script && await host.executor.resume({ ...script, attempt: call.attempt }));
    },
    async authenticate(call, method) {
      const script = await scriptFor("auth", call, method);
      if (script) return acceptCredentials(await host.executor.run(script), call.reporter);
      throw new HyveError(`The module "${cluster.driver?.source}" has no auth`, {
        hint: "Add auth.sh or auth.yaml to it, to write the cluster's kubeconfig to $KUBECONFIG.",
      });
    },
  };
}
