import { join } from "node:path";
import { connect, connectWritable } from "../kube/connect.ts";
import { localExecutor } from "../module/local_executor.ts";
import type { Engine } from "../reconcile/ports.ts";
import { fileDefinitions } from "./definitions.ts";
import type { Repository } from "./repository.ts";
import { stateStore } from "../state/handle.ts";
import { stateFiles } from "../state/files.ts";

/** The engine's ports in local mode: files, `/bin/sh` and this process's environment. */
export function localEngine(repository: Repository, { dryRun }: { dryRun: boolean }): Engine {
  const { root, config, variables, registry, reporter, signal, privateDirectory } = repository;
  const { strictDelete, strictResourceDelete, concurrency } = config.reconcile;
  return {
    definitions: fileDefinitions(repository),
    state: stateStore(stateFiles(repository)),
    executor: localExecutor({ root, variables, dryRun }),
    environment: { variables, toolVariables: variables },
    connect,
    connectWritable,
    registry,
    settings: {
      strictDelete,
      strictResourceDelete,
      concurrency,
      timeouts: config.timeouts,
      root,
      cacheDirectory: join(privateDirectory, "cache"),
    },
    reporter,
    signal,
  };
}
