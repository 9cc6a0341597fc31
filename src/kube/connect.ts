import { apply } from "./apply/apply.ts";
import { KubeClient } from "./client/client.ts";
import { compare } from "./apply/compare.ts";
import type { Connection, ConnectOptions, KubeReader, KubeWriter } from "./contract.ts";
import { remove } from "./apply/delete.ts";
import { Discovery } from "./client/discovery.ts";
import { LiveObjects } from "./read/live.ts";
import { locate, type ScopeOf } from "./read/locate.ts";
import { Memory } from "./read/verification_cache.ts";
import { find, get, list } from "./read/read.ts";
import type { Session } from "./read/session.ts";
import { waitUntilReady } from "./apply/wait.ts";

/** Rejects unless the cluster answers. Disposal ends every request that is still under way. */
export async function connect(options: ConnectOptions): Promise<Connection> {
  const { kubeconfig, reporter } = options;
  const [client, memory] = await Promise.all([
    KubeClient.open({ ...options, kubeconfig: kubeconfig.text, emit: reporter.emit }),
    Memory.load(options.memory),
  ]);
  const session: Session = {
    client,
    discovery: new Discovery(client),
    live: new LiveObjects(client, reporter.conceal),
    memory,
    reporter,
    defaultNamespace: kubeconfig.namespace,
  };
  return {
    reader: readerOf(session),
    writer: writerOf(session),
    kubeconfigPath: client.kubeconfigPath,
    async [Symbol.asyncDispose](): Promise<void> {
      await Promise.all([client[Symbol.asyncDispose](), memory[Symbol.asyncDispose]()]);
    },
  };
}

function readerOf(session: Session): KubeReader {
  const scopeOf: ScopeOf = async (type) => (await session.discovery.anyVersion(type))?.namespaced;
  return {
    defaultNamespace: session.defaultNamespace,
    get: (ref) => get(session, ref),
    list: (query) => list(session, query),
    find: (ref) => find(session, ref),
    locate: (objects, namespace, declared) => locate(scopeOf, objects, namespace, declared),
    compare: (objects, options) => compare(session, objects, options),
    refresh(): void {
      session.live.forget();
      session.discovery.forget();
    },
  };
}

function writerOf(session: Session): KubeWriter {
  return {
    apply: (objects, options) => apply(session, objects, options),
    waitUntilReady: (objects, timeoutMs) => waitUntilReady(session, objects, timeoutMs),
    delete: (ref, timeoutMs) => remove(session, ref, timeoutMs),
  };
}
