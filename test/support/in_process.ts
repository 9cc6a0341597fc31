import { builtins } from "../../plugins/mod.ts";
import type { WritableConnection } from "../../src/kube/contract.ts";
import type { Plugin } from "../../src/plugin/mod.ts";
import type { Engine } from "../../src/reconcile/ports.ts";
import { loadConfig } from "../../src/repo/config.ts";
import { localEngine } from "../../src/repo/engine.ts";
import { openRepository } from "../../src/repo/repository.ts";
import type { Listener } from "../../src/report/events.ts";
import { createReporter } from "../../src/report/reporter.ts";
import type { Sandbox } from "./sandbox.ts";

/**
 * The real engine and ports inside the test's process, for tests that run hundreds of cycles or
 * step between the engine and its ports. All its runs share one connection to the sandbox's plane.
 */
export class InProcess implements AsyncDisposable {
  #connection?: Promise<WritableConnection>;

  constructor(private readonly box: Sandbox) {}

  async engine(listener: Listener, plugins: Plugin[] = []): Promise<Engine> {
    const { repo, hyveHome, env } = this.box;
    const reporter = createReporter(listener);
    const repository = await openRepository({
      path: repo,
      cwd: repo,
      home: hyveHome,
      builtins: [...builtins, ...plugins],
      settings: {
        config: await loadConfig(repo, reporter.emit),
        variables: JSON.parse(JSON.stringify(env)),
      },
      reporter,
      signal: new AbortController().signal,
    });
    const engine = localEngine(repository, { dryRun: false });
    const connectWritable: Engine["connectWritable"] = async (options) => {
      const { connection, writer } = await (this.#connection ??= engine.connectWritable(options)
        .catch((error: unknown) => {
          this.#connection = undefined;
          throw error;
        }));
      connection.reader.refresh();
      return {
        connection: { ...connection, [Symbol.asyncDispose]: () => Promise.resolve() },
        writer,
      };
    };
    const connect: Engine["connect"] = async (options) =>
      (await connectWritable(options)).connection;
    return { ...engine, connect, connectWritable };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await (await this.#connection)?.connection[Symbol.asyncDispose]();
  }
}

/** The real Helm without its check against OpenAPI schemas, which takes half of its time. */
export function useQuickHelm(box: Sandbox, major: 3 | 4): Promise<void> {
  const helm = `${box.env.HYVE_TOOLS}/${major === 3 ? "dev/bin/helm3" : "bin/helm"}`;
  return box.program(
    "helm",
    `case $1 in install | upgrade) set -- "$@" --disable-openapi-validation ;; esac
    exec "${helm}" "$@"`,
  );
}
