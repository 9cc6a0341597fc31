import { join } from "node:path";
import { createSources, type Sources } from "../../src/source/sources.ts";
import type { Sandbox } from "../support/mod.ts";

type Files = Parameters<Sandbox["write"]>[0];

/** A real repository that the sandbox's git finds at `https://<source>.git`. */
export class GitRepository {
  readonly directory: string;

  constructor(private readonly box: Sandbox, readonly source: string) {
    this.directory = join(box.root, "hosts", `${source}.git`);
  }

  async git(...args: string[]): Promise<string> {
    return (await this.box.run("git", args, { cwd: this.directory })).stdout.trim();
  }

  /** Commits these files and whatever else has changed, and gives the commit. Tags may move. */
  async commit(files: Files, ...tags: string[]): Promise<string> {
    const inside = Object.entries(files).map(([name, text]) => [join(this.directory, name), text]);
    await this.box.write(Object.fromEntries(inside));
    const script = `git add -A && git commit -qm change --allow-empty &&
      for tag; do git tag -fam release "$tag" >&2; done && git rev-parse HEAD`;
    const options = { cwd: this.directory };
    return (await this.box.run("sh", ["-c", script, "sh", ...tags], options)).stdout.trim();
  }

  /** Runs `work` while the repository cannot be reached. */
  async offline<T>(work: () => Promise<T>): Promise<T> {
    await Deno.rename(this.directory, `${this.directory}.away`);
    try {
      return await work();
    } finally {
      await Deno.rename(`${this.directory}.away`, this.directory);
    }
  }
}

/** From now on, every https URL of the sandbox's git is a directory, so none meets a network. */
export async function gitRepository(box: Sandbox, source: string): Promise<GitRepository> {
  const repository = new GitRepository(box, source);
  await gitConfig(box, `[url "file://${box.root}/hosts/"]\ninsteadOf = https://`);
  await box.run("git", ["init", "-q", "--template=", "-b", "main", repository.directory]);
  return repository;
}

/** Replaces the sandbox's ~/.gitconfig. */
export function gitConfig(box: Sandbox, text: string): Promise<void> {
  return box.write({ [join(box.home, ".gitconfig")]: `${text}\n` });
}

/** The sources of one run, in this process. */
export function sourcesOf(box: Sandbox, timeoutMs = 120_000): Sources {
  return createSources({
    root: box.repo,
    cacheDirectory: join(box.hyveHome, "cache"),
    variables: JSON.parse(JSON.stringify(box.env)),
    timeoutMs,
    signal: new AbortController().signal,
  });
}

/** A module whose cluster is always ACTIVE, and whose status logs `mark`. */
export function moduleFiles(mark: string, directory = "."): Files {
  return {
    [`${directory}/module.yaml`]: { apiVersion: "v1", kind: "Module", metadata: { name: "m" } },
    [`${directory}/status.sh`]: `echo "running ${mark}" >&2\necho HYVE_CLUSTER_STATUS=ACTIVE\n`,
  };
}
