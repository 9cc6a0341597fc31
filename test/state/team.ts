// A bare repository and its clones, each with a home of its own, as CI jobs have.
import { join } from "node:path";
import { parse } from "yaml";
import { configSchema } from "../../src/model/config_schema.ts";
import type { GitStoreOptions } from "../../src/state/git/store.ts";
import type { Json, RunOptions, Sandbox } from "../support/mod.ts";

/** Pass it to `box.ok`, `box.run` and the like. */
export interface Clone extends RunOptions {
  cwd: string;
  env: Record<string, string>;
}

export const GIT_STATE = { "hyve.yaml": { state: { backend: "git" } } };

/** The sandbox's own repository is the clone in which commits are made. */
export class Team {
  readonly remote: string;
  #clones = 0;
  #commits = 0;

  constructor(readonly box: Sandbox) {
    this.remote = join(box.root, "remote", "infra.git");
  }

  async git(args: string[], options?: RunOptions): Promise<string> {
    return (await this.box.run("git", args, options)).stdout.trim();
  }

  /** Commits and pushes everything, a minute after the commit before. */
  async commit(files: Parameters<Sandbox["write"]>[0] = {}, ...flags: string[]): Promise<string> {
    await this.box.write(files);
    const env = { GIT_COMMITTER_DATE: `${1_700_000_000 + 60 * this.#commits++} +0000` };
    const script = `git add -A && git commit -qm change --allow-empty "$@" &&
      git push -qf origin HEAD && git rev-parse HEAD`;
    return (await this.box.run("sh", ["-c", script, "sh", ...flags], { env })).stdout.trim();
  }

  /** Of main alone, as it is now, and with no history unless `deep`. */
  async clone({ url = `file://${this.remote}`, deep = false } = {}): Promise<Clone> {
    const cwd = join(this.box.root, `clone-${++this.#clones}`);
    const depth = deep ? [] : ["--depth=1"];
    await this.git(["clone", "-q", "--template=", ...depth, `file://${this.remote}`, cwd]);
    await this.git(["remote", "set-url", "origin", url], { cwd });
    return { cwd, env: { HYVE_HOME: `${cwd}.home` } };
  }

  /** A file of a cluster's branch, parsed. */
  async read(cluster: string, file = "state.yaml"): Promise<Json> {
    return parse(await this.git(["-C", this.remote, "show", `hyve-state/${cluster}:${file}`]));
  }

  /** Every state branch with its commit, to prove that nothing was pushed. */
  branches(): Promise<string> {
    return this.git(["-C", this.remote, "for-each-ref", "refs/heads/hyve-state"]);
  }

  /** Sets the remote's pre-receive hook. */
  beforePush(script: string): Promise<void> {
    return this.box.write({ [join(this.remote, "hooks/pre-receive")]: `#!/bin/sh\n${script}\n` });
  }

  /** A script that waits for `open`, with `reached` to tell that it has begun to. */
  gate(name: string): { script: string; reached(): boolean; open(): Promise<void> } {
    const path = join(this.box.root, name);
    return {
      script: `touch ${path}.reached; until [ -e ${path} ]; do sleep 0.05; done`,
      reached: () => this.box.exists(`${path}.reached`),
      open: () => this.box.write({ [path]: "" }),
    };
  }
}

/** For a store in the test's own process, on the sandbox's repository. */
export function storeOptions(box: Sandbox, backend: string): GitStoreOptions {
  return {
    root: box.repo,
    privateDirectory: join(box.hyveHome, "private"),
    config: configSchema.parse({ state: { backend } }),
    variables: JSON.parse(JSON.stringify(box.env)),
    reporter: { emit() {} },
    signal: new AbortController().signal,
  };
}

export async function team(box: Sandbox): Promise<Team> {
  const team = new Team(box);
  const script = `git init -q --bare --template= -b main "$1" &&
    git -C "$1" config http.receivepack true &&
    git init -q --template= -b main && git remote add origin "file://$1"`;
  await box.run("sh", ["-c", script, "sh", team.remote]);
  return team;
}
