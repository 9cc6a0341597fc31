import { join } from "node:path";
import { connectWritable } from "../../kube/connect.ts";
import type { Connection, ConnectOptions, WritableConnection } from "../../kube/contract.ts";
import { credentialsOf, parseKubeconfig } from "../../kube/kubeconfig/kubeconfig.ts";
import { HyveError } from "../../model/errors.ts";
import { isSecret } from "../../model/objects.ts";
import type { Engine } from "../../reconcile/ports.ts";
import type { Reporter } from "../../report/events.ts";
import { type Catalog, hostRefusal } from "./catalog.ts";
import { withoutChartSchemas } from "../tenancy/chart_guard.ts";
import { type DefinitionsOptions, ObjectDefinitions } from "./definitions.ts";
import { namespaceEnvironment } from "./environment.ts";
import { JobExecutor } from "../jobs/executor.ts";
import type { Jobs } from "../jobs/jobs.ts";
import { confineKubeconfig } from "../tenancy/kubeconfig_guard.ts";
import type { LiveObject } from "../objects/live_object.ts";
import type { Runtime, Settings } from "../settings.ts";
import { stateStore } from "../../state/handle.ts";
import { statusBackend } from "./state.ts";
import { tenancyOf } from "../tenancy/tenancy.ts";

export interface EngineParts extends Pick<DefinitionsOptions, "uses" | "sharesPins"> {
  runtime: Runtime;
  settings: Settings;
  own: LiveObject;
  catalog: Catalog;
  jobs: Jobs;
  reporter: Reporter;
  signal: AbortSignal;
}

/** The engine's ports in cluster mode, for one object: custom resources, Jobs and a Secret. */
export async function clusterEngine(
  parts: EngineParts,
): Promise<Engine & { executor: JobExecutor }> {
  const { runtime, settings: { config, registry }, own, catalog, reporter, signal } = parts;
  const { host } = runtime;
  const { namespace, name } = own.object.metadata;
  const tenancy = await tenancyOf(namespace, runtime);
  const { gitVariables, root, directory } = tenancy;

  const hostTokens: string[] = [];
  async function hostKubeconfig(): Promise<string> {
    if (!catalog.mayUseHost) throw hostRefusal("primary");
    const text = await host.mintKubeconfig(config.timeouts.operation);
    hostTokens.push(...credentialsOf(parseKubeconfig(text, "the host's kubeconfig")));
    for (const token of hostTokens) reporter.conceal(token);
    return text;
  }

  async function connectConfined(options: ConnectOptions): Promise<WritableConnection> {
    const kubeconfig = confineKubeconfig(options.kubeconfig.text, config.allowedExecCommands);
    const { connection, writer } = await connectWritable({ ...options, kubeconfig });
    const isTenantOnHost = catalog.isTenant &&
      hostTokens.some((token) => kubeconfig.text.includes(token));
    return {
      connection: isTenantOnHost ? withSecretsOnlyOf(namespace, connection) : connection,
      writer,
    };
  }

  const cacheDirectory = join(directory, "sources");
  return {
    definitions: new ObjectDefinitions({
      ...parts,
      client: host.client,
      remote: { cacheDirectory, variables: gitVariables, timeoutMs: config.timeouts.git, signal },
      root,
      warn: (problem) => reporter.emit({ type: "warning", cluster: name, ...problem }),
    }),
    state: stateStore(statusBackend(own, catalog.objects)),
    executor: new JobExecutor({
      jobs: parts.jobs,
      config,
      hostVariables: { ...runtime.variables, KUBECONFIG: host.client.kubeconfigPath },
      hostKubeconfig,
    }),
    environment: namespaceEnvironment(tenancy, {
      client: host.client,
      namespace,
      isTenant: catalog.isTenant,
      timeoutMs: config.timeouts.query,
      reporter,
      signal,
    }),
    connect: async (options) => (await connectConfined(options)).connection,
    connectWritable: connectConfined,
    registry: catalog.isTenant ? withoutChartSchemas(registry) : registry,
    settings: {
      // The finalizer keeps a definition for as long as its cluster, so none is ever missing.
      strictDelete: false,
      strictResourceDelete: config.strictResourceDelete,
      stages: config.rollout.stages,
      timeouts: config.timeouts,
      root,
      cacheDirectory: join(directory, "cache"),
    },
    reporter,
    signal,
  };
}

/** For a tenant's `secretsFrom` that names the host. */
function withSecretsOnlyOf(namespace: string, connection: Connection): Connection {
  const get: Connection["reader"]["get"] = async (ref) => {
    if (!isSecret(ref) || ref.namespace === namespace) return await connection.reader.get(ref);
    throw new HyveError(`On the host, this namespace may read only its own Secrets`, {
      hint: `Put the Secret in ${namespace}, and name that namespace in secretsFrom.`,
    });
  };
  return { ...connection, reader: { ...connection.reader, get } };
}
