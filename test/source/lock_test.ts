import assert from "node:assert/strict";
import { join } from "node:path";
import { sha256 } from "../../src/model/hash.ts";
import { createSources } from "../../src/source/sources.ts";
import { moduleTarget, type Pin, type PinStore } from "../../src/source/targets.ts";
import { type Sandbox, sandbox, withGit } from "../support/mod.ts";
import { gitConfig, gitRepository, sourcesOf } from "./git_host.ts";

const source = "git.example/acme/k3s";
/** Sorted by directory first, these two files would give another digest. */
const TREE = { "a.sh": "x\n", "a/b": "y\n" };
const TREE_DIGEST = "1c9df4ae5dc4bb82dc1d83e313152e8f675379e1b5a336fa03b3f047c9e57068";

async function lock(box: Sandbox, version?: string, path = "") {
  const target = moduleTarget({ source: source + path, version })!;
  return await (await sourcesOf(box).locking()).update(target);
}

async function fileOf(box: Sandbox, version: string | undefined, name = "a.sh"): Promise<string> {
  return await box.read(join(await sourcesOf(box).module({ source, version }), name));
}

withGit.test("the digest is the Go program's, whatever this machine's git would do to files", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, source);
  const commit = await repository.commit({ "m/a.sh": "x\n", "m/a/b": "y\n", other: "" }, "v1.0.0");
  await box.write({ [join(box.home, ".config/git/attributes")]: "* text eol=crlf\n" });
  await box.run("git", ["config", "--global", "core.autocrlf", "true"]);
  // As in a git hook.
  Object.assign(box.env, { GIT_DIR: box.path(".git"), GIT_INDEX_FILE: box.path("index") });

  await lock(box, "^1", "//m");
  assert.deepEqual(await box.readYaml("hyve.lock"), {
    version: 1,
    modules: {
      [`${source}//m@^1`]: {
        source: `${source}//m@^1`,
        resolved: `https://${source}.git@v1.0.0`,
        commit,
        sha256: TREE_DIGEST,
      },
    },
  });
  assert.deepEqual(Object.keys(await box.snapshot()), ["hyve.lock"]);
});

withGit.test("a cold cache gets what was locked, though tags and branches have gone on", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, source);
  const commit = await repository.commit(TREE, "v1.0.0");
  const versions = [undefined, "main", commit, commit.slice(0, 9)];
  for (const version of versions) await lock(box, version);
  await repository.commit({ "a.sh": "newer\n" }, "v2.0.0");

  for (const version of versions) {
    await box.remove(box.hyveHome);
    assert.equal(await fileOf(box, version), "x\n");
  }
  assert.equal((await lock(box)).outcome, "updated");
  assert.equal(await fileOf(box, "latest"), "newer\n");
});

withGit.test("an edited cache is never used: it is restored, or the error says why not", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, source);
  await repository.commit({ ...TREE, "run": "#!/bin/sh\n" }, "v1.0.0");
  await lock(box);
  const sources = sourcesOf(box);
  const edits: ((directory: string) => Promise<void>)[] = [
    (directory) => box.write({ [join(directory, "a.sh")]: "edited\n" }),
    (directory) => box.write({ [join(directory, "status.yaml")]: "added\n" }),
    (directory) => box.remove(join(directory, "a")),
    (directory) => Deno.symlink("a.sh", join(directory, "link")),
  ];
  const original = await box.snapshot(await sources.module({ source }));
  assert.match(original.run!, /^1007/);
  await repository.offline(async () => {
    for (const edit of edits) {
      await edit(await sources.module({ source }));
      assert.deepEqual(await box.snapshot(await sources.module({ source })), original);
    }
    for (const path of Object.keys(await box.snapshot(box.hyveHome))) {
      if (path.endsWith("a.sh")) await box.write({ [join(box.hyveHome, path)]: "edited\n" });
    }
    await assert.rejects(fileOf(box, undefined), /Cannot list the versions of https:/);
  });
  assert.equal(await fileOf(box, undefined), "x\n");
});

withGit.test("a lock that the Go program wrote works, and an edit keeps the rest of it", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, source);
  await repository.commit(TREE, "v1.0.0");
  await repository.commit({ "w.yaml": "first\n" }, "v1.1.0");
  const commit = await repository.commit({ "w.yaml": "second\n" }, "v1.2.0");
  const text = `# Reviewed by the platform team.
version: 1
modules:
    ./modules/own@latest:
        source: ./modules/own
        resolved: ""
        sha256: ""
    ${source}@latest:
        source: ${source}
        resolved: https://${source}/archive/refs/tags/v1.0.0.tar.gz # the first
        sha256: "sha256:${TREE_DIGEST}"
        runner:
            image: 'tools:1.10'
workflows:
    ${source}//w.yaml@:
        name: w
        source: ${source}//w.yaml
        resolved: https://${source}/archive/v1.1.0.tar.gz#w.yaml
        sha256: ${sha256("first\n")}
resources:
    kept: {serial: 008, ratio: 1.10}
empty:
`.replaceAll("\n", "\r\n");
  await box.write({ "hyve.lock": text });
  await Deno.chmod(box.path("hyve.lock"), 0o640);

  assert.equal(await fileOf(box, undefined), "x\n");
  assert.equal((await sourcesOf(box).workflow({ source, path: "w.yaml" })).text, "first\n");
  assert.equal(await box.read("hyve.lock"), text);

  await lock(box, "v1.2.0");
  await (await sourcesOf(box).locking()).remove("modules", `${source}@v1.2.0`);
  assert.equal(await box.read("hyve.lock"), text);

  const { sha256: digest } = await lock(box);
  assert.equal(
    await box.read("hyve.lock"),
    text.replace(`source: ${source}\r`, `source: ${source}@latest\r`)
      .replace("/archive/refs/tags/v1.0.0.tar.gz", ".git@v1.2.0")
      .replace(`sha256:${TREE_DIGEST}`, digest)
      .replace("1.10'\r\n", `1.10'\r\n        commit: ${commit}\r\n`),
  );
  assert.equal((await Deno.stat(box.path("hyve.lock"))).mode! & 0o777, 0o640);
});

withGit.test("a lock that is damaged or from a later release is refused and left alone", async () => {
  await using box = await sandbox();
  await (await gitRepository(box, source)).commit(TREE);
  const rows: [string, RegExp][] = [
    ["version: 2\n", /hyve.lock has version 2/],
    ["modules:\n<<<<<<< HEAD\n  a: {}\n=======\n  b: {}\n>>>>>>> other\n", /conflict/],
    ["modules: [a]\n", /modules/],
  ];
  for (const [text, message] of rows) {
    await box.write({ "hyve.lock": text });
    await assert.rejects(lock(box), message);
    assert.equal(await box.read("hyve.lock"), text);
  }
  for (const text of ["", "# Ours.\n", "version: 1\nmodules: {}\n", "modules:\n", "modules: ~\n"]) {
    await box.write({ "hyve.lock": text });
    await lock(box);
    assert.equal(await fileOf(box, undefined), "x\n");
    assert.ok((await box.read("hyve.lock")).startsWith(text.match(/^#.*/)?.[0] ?? ""));
  }
});

withGit.test("a symlink may lead to a file of the repository, and nowhere else", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, source);
  await box.write({ "private.txt": "not for modules" });
  const links = {
    "good/lib.sh": "../common/lib.sh",
    "absolute/leak": box.path("private.txt"),
    "relative/leak": `${"../".repeat(30)}${box.path("private.txt")}`,
    "looping/leak": "leak",
    "whole": box.repo,
    "nested/directory": "../common",
  };
  for (const [path, target] of Object.entries(links)) {
    await Deno.mkdir(join(repository.directory, path, ".."), { recursive: true });
    await Deno.symlink(target, join(repository.directory, path));
  }
  await repository.commit({ "common/lib.sh": "shared\n" });

  await lock(box, undefined, "//good");
  const sources = sourcesOf(box);
  assert.equal(
    await box.read(join(await sources.module({ source: `${source}//good` }), "lib.sh")),
    "shared\n",
  );
  assert.equal((await sources.file(`${source}//nested/directory/lib.sh`)).text, "shared\n");
  for (const name of ["absolute", "relative", "looping"]) {
    const refusal = new RegExp(`the symlink "${name}/leak"`);
    await assert.rejects(lock(box, undefined, `//${name}`), refusal);
    await assert.rejects(sources.directory(`${source}//${name}`), refusal);
    await assert.rejects(sources.file(`${source}//${name}/leak`), refusal);
  }
  await assert.rejects(sources.file(`${source}//whole/private.txt`), /the symlink "whole/);
  await assert.rejects(lock(box, undefined, "//nested"), /"directory" is a symlink to a directory/);
  assert.deepEqual(Object.keys((await box.readYaml("hyve.lock")).modules), [
    `${source}//good@latest`,
  ]);
});

withGit.test("remote files are looked up once a run, and afresh by the next", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, source);
  await repository.commit({ "a.yaml": "tagged", "b.yaml": "tagged" }, "v1.0.0");
  await repository.commit({ "a.yaml": "one", "b.yaml": "one" });
  const read = async (run: ReturnType<typeof sourcesOf>, path: string): Promise<string> =>
    (await run.file(`${source}//${path}`)).text;

  const first = sourcesOf(box);
  assert.equal(await read(first, "a.yaml"), "one");
  const commit = await repository.commit({ "a.yaml": "two", "b.yaml": "two" });
  assert.equal(await read(first, "b.yaml@main"), "one");
  assert.equal(await read(first, "a.yaml@latest"), "tagged");
  assert.equal(await read(sourcesOf(box), "a.yaml"), "two");
  await assert.rejects(read(first, "c.yaml"), /Cannot find "c.yaml" in git.example\/acme\/k3s/);
  await assert.rejects(read(first, `a.yaml@${"0".repeat(39)}1`), /has no commit/);

  await repository.offline(async () => {
    await assert.rejects(read(sourcesOf(box), "a.yaml"), /Cannot list the versions/);
    assert.equal(await read(sourcesOf(box), `a.yaml@${commit}`), "two");
  });
  assert.equal(box.exists("hyve.lock"), false);
});

withGit.test("without a lock file, a module is pinned by its caller, and a local one is refused", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, source);
  await repository.commit(TREE, "v1.0.0");
  // This protocol hands out no single commit, so the whole history is fetched.
  await gitConfig(box, `${await box.read(join(box.home, ".gitconfig"))}[protocol]\nversion = 0`);
  let pin: Pin | undefined;
  const pins: PinStore = {
    find: () => Promise.resolve(pin),
    record: (_target, fetched) => Promise.resolve(pin ??= fetched),
    howToUpdate: () => "drop the pin",
  };
  const sources = (cache: string) =>
    createSources({
      root: undefined,
      cacheDirectory: join(box.root, cache),
      variables: JSON.parse(JSON.stringify(box.env)),
      timeoutMs: 120_000,
      signal: new AbortController().signal,
    });
  await sources("first").module({ source }, pins);
  assert.equal(pin?.sha256, TREE_DIGEST);

  await repository.commit({ "a.sh": "newer\n" }, "v1.1.0");
  const again = await sources("second").module({ source }, pins);
  assert.equal(await box.read(join(again, "a.sh")), "x\n");
  await repository.commit({}, "v1.0.0");
  await assert.rejects(sources("third").module({ source }, pins), /Integrity error/);
  await assert.rejects(sources("first").module({ source: box.repo }, pins), /not a git source/);
});

for (const [format, preferred] of [["sha1", "sha256"], ["sha256", "sha1"]]) {
  withGit.test(`a ${format} repository is fetched by a git that prefers ${preferred}`, async () => {
    await using box = await sandbox({ env: { GIT_DEFAULT_HASH: format } });
    const commit = await (await gitRepository(box, source)).commit(TREE, "v1.0.0");
    const git = (await box.run("sh", ["-c", "command -v git"])).stdout.trim();
    await box.program("git", `GIT_DEFAULT_HASH=${preferred} exec '${git}' "$@"`);
    for (const version of ["^1", "main", commit, commit.slice(0, 40), commit.slice(0, 10)]) {
      await lock(box, version);
      await box.remove(box.hyveHome);
      assert.equal(await fileOf(box, version), "x\n");
    }
  });
}

withGit.test("a repository of Azure DevOps is fetched without .git, and stays locked", async () => {
  await using box = await sandbox();
  const azure = "dev.azure.com/acme/My%20Project/_git/k3s";
  const repository = await gitRepository(box, "acme/k3s");
  await repository.commit(TREE, "v1.0.0");
  // With a suffix, this leads to k3s.git.git, which does not exist.
  await box.run("git", [
    ...["config", "--global", `url.file://${repository.directory}.insteadOf`, `https://${azure}`],
  ]);
  const module = { source: azure, version: "^1" };
  await (await sourcesOf(box).locking()).update(moduleTarget(module)!);
  await box.remove(box.hyveHome);
  assert.equal(await box.read(join(await sourcesOf(box).module(module), "a.sh")), "x\n");

  await repository.commit({ "a.sh": "moved\n" }, "v1.0.0");
  await box.remove(box.hyveHome);
  await assert.rejects(sourcesOf(box).module(module), /Integrity error/);
});
