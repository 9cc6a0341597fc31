import { join } from "node:path";
import { connect, connectWritable } from "../kube/connect.ts";
import { localExecutor } from "../module/local_executor.ts";
import type { Definitions, Engine } from "../reconcile/ports.ts";
import { decrypt } from "../secrets/sops.ts";
import { readEnvSource } from "../secrets/sources.ts";
import { fileDefinitions } from "./definitions.ts";
import type { Repository } from "./repository.ts";
import { stateStore } from "../state/handle.ts";
import { Checkout } from "../state/git/checkout.ts";
import { configuredBackend } from "../state/location.ts";

/** Definitions that other clones have too, at a commit that the state records. */
function sharedDefinitions(repository: Repository): Definitions {
  const [files, checkout] = [fileDefinitions(repository), new Checkout(repository)];
  return {
    ...files,
    async list() {
      const [revision, set] = await Promise.all([checkout.revision(), files.list()]);
      return { ...set, revision, readOnly: true };
    },
    isUncommitted: ({ orphan, origin }) => checkout.isDirty(orphan ? "clusters" : origin),
  };
}

/** The engine's ports in local mode: files, `/bin/sh` and this process's environment. */
export function localEngine(repository: Repository, { dryRun }: { dryRun: boolean }): Engine {
  const { root, config, variables, registry, reporter, signal, privateDirectory } = repository;
  const { strictDelete, strictResourceDelete, concurrency } = config.reconcile;
  const programs = { cwd: root, timeoutMs: config.timeouts.query, signal };
  return {
    definitions: config.state.backend === "git"
      ? sharedDefinitions(repository)
      : fileDefinitions(repository),
    state: stateStore(configuredBackend(repository)),
    executor: localExecutor({ root, variables, dryRun }),
    environment: {
      variables,
      read: (source, readFile) => readEnvSource(source, readFile, { ...programs, env: variables }),
      decrypt: (file, env) => decrypt(file, { ...programs, env }),
    },
    connect,
    connectWritable,
    registry,
    settings: {
      strictDelete,
      strictResourceDelete,
      concurrency,
      stages: config.rollout.stages,
      timeouts: config.timeouts,
      root,
      cacheDirectory: join(privateDirectory, "cache"),
    },
    reporter,
    signal,
  };
}
