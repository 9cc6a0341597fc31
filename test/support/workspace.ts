import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { parse, stringify } from "yaml";
import { fromRunner, testPath } from "./helpers.ts";
import { runLocalModule } from "./plane.ts";
import { type Json, type Result, Running, type RunOptions, succeeded } from "./process.ts";

/** The files and processes of a sandbox. A relative path is relative to the repository. */
export class Workspace implements AsyncDisposable {
  /** The repository, empty at first, and the working directory of every program. */
  readonly repo: string;
  readonly home: string;
  readonly hyveHome: string;
  readonly tmp: string;
  /** First on PATH. */
  readonly bin: string;
  /** The whole environment of every program. A test may change it. */
  readonly env: Record<string, string | undefined>;
  readonly #processes: Running[] = [];

  /** `root` holds the directories above, and anything else that a test wants removed afterwards. */
  constructor(readonly root: string) {
    const directory = (name: string): string => {
      Deno.mkdirSync(join(root, name), { mode: 0o700 });
      return join(root, name);
    };
    this.repo = directory("repo");
    this.home = directory("home");
    this.tmp = directory("tmp");
    this.bin = directory("bin");
    this.hyveHome = join(root, "hyve");
    this.env = {
      PATH: `${this.bin}:${testPath()}`,
      HOME: this.home,
      TMPDIR: this.tmp,
      HYVE_HOME: this.hyveHome,
      HYVE_TOOLS: fromRunner("HYVE_TOOLS"),
      DENO_DIR: fromRunner("DENO_DIR"),
      DENO_NO_UPDATE_CHECK: "1",
      GOGC: Deno.env.get("GOGC"),
      SOPS_DISABLE_VERSION_CHECK: "1",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_AUTHOR_NAME: "test",
      GIT_AUTHOR_EMAIL: "test@example.com",
      GIT_COMMITTER_NAME: "test",
      GIT_COMMITTER_EMAIL: "test@example.com",
    };
  }

  path(...parts: string[]): string {
    return resolve(this.repo, ...parts);
  }

  /** Writes text or bytes as they are, and anything else as YAML. Text with `#!` is executable. */
  async write(files: Record<string, string | Uint8Array | object>): Promise<void> {
    for (const [name, content] of Object.entries(files)) {
      const path = this.path(name);
      await Deno.mkdir(dirname(path), { recursive: true });
      if (content instanceof Uint8Array) await Deno.writeFile(path, content);
      else if (typeof content === "string") {
        await Deno.writeTextFile(path, content, content.startsWith("#!") ? { mode: 0o755 } : {});
      } else {
        const options = { version: "1.1", aliasDuplicateObjects: false } as const;
        await Deno.writeTextFile(path, stringify(content, options));
      }
    }
  }

  read(path: string): Promise<string> {
    return Deno.readTextFile(this.path(path));
  }

  async readYaml(path: string): Promise<Json> {
    return parse(await this.read(path));
  }

  /** A cluster's state file. */
  state(cluster: string): Promise<Json> {
    return this.readYaml(`cluster-state/${cluster}.state.yaml`);
  }

  exists(path: string): boolean {
    return existsSync(this.path(path));
  }

  remove(path: string): Promise<void> {
    return Deno.remove(this.path(path), { recursive: true });
  }

  /** Mode and digest of everything under `directory`, by path, to prove that nothing changed. */
  async snapshot(directory = "."): Promise<Record<string, string>> {
    const top = this.path(directory);
    const files: Record<string, string> = {};
    for (const entry of await readdir(top, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      const digest = createHash("sha256");
      if (entry.isFile()) digest.update(await Deno.readFile(path));
      if (entry.isSymbolicLink()) digest.update(await Deno.readLink(path));
      const { mode } = await Deno.lstat(path);
      files[relative(top, path)] = `${mode?.toString(8)} ${digest.digest("hex")}`;
    }
    return files;
  }

  /** Puts a shell script first on PATH, as a cloud's CLI or to inject a fault. */
  program(name: string, script: string): Promise<void> {
    return this.write({ [join(this.bin, name)]: `#!/bin/sh\n${script}\n` });
  }

  /** Starts any program. It is ended with the sandbox at the latest. */
  start(program: string, args: string[] = [], options: RunOptions = {}): Running {
    const running = new Running(program, args, {
      ...options,
      cwd: this.path(options.cwd ?? "."),
      env: { ...this.env, ...options.env },
    });
    this.#processes.push(running);
    return running;
  }

  /** Runs any program, such as git, which must succeed. */
  run(program: string, args: string[] = [], options?: RunOptions): Promise<Result> {
    return succeeded(this.start(program, args, options).result);
  }

  /** Starts hyve, for signals and long runs. */
  spawn(args: string[], options?: RunOptions): Running {
    return this.start(fromRunner("HYVE_BIN"), args, options);
  }

  /** Runs hyve, whatever its exit status. */
  hyve(args: string[], options?: RunOptions): Promise<Result> {
    return this.spawn(args, options).result;
  }

  /** Runs hyve, which must succeed. */
  ok(args: string[], options?: RunOptions): Promise<Result> {
    return succeeded(this.hyve(args, options));
  }

  /** Runs hyve, which must exit with 1 and show no stack trace. */
  async fails(args: string[], options?: RunOptions): Promise<Result> {
    const result = await this.hyve(args, options);
    assert.equal(result.code, 1, `Exit status ${result.code}, not 1:\n${result.output}`);
    assert.doesNotMatch(result.stderr, /^\s+at .*:\d+:\d+\)?$/m);
    return result;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#processes.map((running) => running[Symbol.asyncDispose]()));
    const planes = join(this.hyveHome, "local");
    for (const name of existsSync(planes) ? await readdir(planes) : []) {
      await runLocalModule("delete", join(planes, name));
    }
    // A test may have made a directory read-only.
    await this.remove(this.root).catch(async () => {
      await this.run("chmod", ["-R", "u+rwx", this.root], { cwd: "/" });
      await this.remove(this.root);
    });
  }
}
