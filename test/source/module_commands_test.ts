import assert from "node:assert/strict";
import { join } from "node:path";
import { eventually, sandbox, withGit } from "../support/mod.ts";
import { gitRepository, moduleFiles } from "./git_host.ts";

const source = "git.example/acme/modules//k3s";
const REPOSITORY = "git.example/acme/modules";

withGit.test("git modules are installed, listed, updated and removed", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, REPOSITORY);
  const first = await repository.commit(moduleFiles("one", "k3s"), "v1.0.0");
  // A kind whose plugin is not loaded must not hide the driver.
  await box.cluster("dev", { driver: { source }, resources: [{ name: "r", dnsRecord: {} }] });
  await box.cluster("lab", { driver: { source: "./modules/lab" } });
  await box.write({
    "hyve.yaml": { plugins: ["./missing.ts"] },
    "templates/small.yaml": {
      kind: "Template",
      metadata: { name: "small" },
      spec: { driver: { source, version: "^1" } },
    },
  });
  const states = async (): Promise<string[]> =>
    (await box.ok(["module", "list", "--json"])).json
      .map(({ version = "-", state, ref = "-", usedBy }: Record<string, string>) =>
        `${version} ${state} ${ref} ${usedBy}`
      );

  assert.deepEqual(await states(), [
    "- local - clusters/lab.yaml",
    "latest not locked - clusters/dev.yaml",
    "^1 not locked - templates/small.yaml",
  ]);
  const installed = await box.ok(["module", "install"]);
  assert.ok(installed.stdout.includes(`Locked ${source}@latest at v1.0.0 (${first.slice(0, 12)})`));

  await repository.commit(moduleFiles("two", "k3s"), "v1.1.0");
  await repository.commit(moduleFiles("three", "k3s"), "v2.0.0");
  const lock = await box.read("hyve.lock");
  await box.ok(["module", "install"]);
  assert.equal(await box.read("hyve.lock"), lock);

  await box.ok(["module", "update", source]);
  assert.deepEqual((await states()).slice(1), [
    "latest locked v2.0.0 clusters/dev.yaml",
    "^1 locked v1.1.0 templates/small.yaml",
  ]);

  assert.match((await box.fails(["module", "remove", source])).stderr, /locked at 2 versions/);
  const removed = await box.ok(["module", "remove", source, "^1"]);
  assert.match(removed.stderr, /still used by templates\/small.yaml/);
  assert.deepEqual(Object.keys((await box.readYaml("hyve.lock")).modules), [`${source}@latest`]);
});

withGit.test("a reconcile runs only the locked content, offline once the cache is warm", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, REPOSITORY);
  await repository.commit(moduleFiles("one", "k3s"), "v1.0.0");
  await box.cluster("dev", { driver: { source, version: ">=1, <2" } });
  const follow = (message: string) => {
    const command = message.match(/hyve (module .*)/)?.[1] ?? assert.fail(message);
    return box.run("sh", ["-c", `"$0" ${command}`, Deno.env.get("HYVE_BIN")!]);
  };

  const unlocked = await box.fails(["reconcile"]);
  assert.match(unlocked.stderr, /is not in hyve.lock/);
  await follow(unlocked.stderr);
  assert.match((await repository.offline(() => box.ok(["reconcile"]))).stderr, /running one/);

  await repository.commit(moduleFiles("forced", "k3s"), "v1.0.0");
  await box.remove(box.hyveHome);
  const refused = await box.fails(["reconcile"]);
  assert.match(refused.stderr, /Integrity error/);
  assert.doesNotMatch(refused.stderr, /running/);
  await follow(refused.stderr);
  assert.match((await box.ok(["reconcile"])).stderr, /running forced/);
});

withGit.test("every cluster of a run gets a remote manifest from one commit", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, REPOSITORY);
  const manifest = (release: string) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "${NAME}" },
    data: { release },
  });
  await repository.commit({ "web.yaml": manifest("one") });
  await box.write({ [join(repository.directory, "web.yaml")]: manifest("two") });
  const resources = (NAME: string) => [
    { name: "web", source: `${REPOSITORY}//web.yaml`, values: { NAME } },
  ];
  await box.cluster("a", { resources: resources("a") });
  // This module pushes after cluster a has finished, and before b reads its manifest.
  await box.write({
    "pusher/module.yaml": { metadata: { type: "authOnly" } },
    "pusher/auth.sh": `git -C '${repository.directory}' commit -qam push --allow-empty
      cat '${(await box.credentials()).kubeconfig}' >"$KUBECONFIG"`,
  });
  const driver = { source: "./pusher" };
  await box.cluster("b", { driver, dependsOn: ["a"], resources: resources("b") });
  const release = async (name: string): Promise<string> =>
    (await box.api("GET", `/api/v1/namespaces/${box.namespace}/configmaps/${name}`)).data.release;

  await box.ok(["reconcile", "--concurrency", "1"]);
  assert.deepEqual([await release("a"), await release("b")], ["one", "one"]);
  await box.ok(["reconcile"]);
  assert.deepEqual([await release("a"), await release("b")], ["two", "two"]);
  assert.equal(box.exists("hyve.lock"), false);
});

withGit.test("commands that run at once, or are killed, lose no entry and spoil no cache", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, REPOSITORY);
  const tags = ["v1.0.0", "v1.0.1", "v1.0.2", "v1.0.3"];
  await repository.commit(moduleFiles("one", "k3s"), ...tags);
  await box.write({ "hyve.yaml": "" });

  const real = (await box.run("sh", ["-c", "command -v git"])).stdout.trim();
  const reached = join(box.root, "reached");
  await box.program(
    "git",
    `'${real}' "$@"; case "$*" in *read-tree*) touch ${reached}; sleep 600; esac`,
  );
  const killed = box.spawn(["module", "add", source, tags[0]!]);
  await eventually(() => box.exists(reached));
  await killed.kill("SIGKILL");
  await box.remove(join(box.bin, "git"));
  assert.equal(box.exists("hyve.lock"), false);

  await Promise.all(tags.map((tag) => box.ok(["module", "add", `${source}@${tag}`])));
  const { modules } = await box.readYaml("hyve.lock");
  assert.deepEqual(Object.keys(modules).sort(), tags.map((tag) => `${source}@${tag}`));
  await repository.offline(() => box.ok(["module", "install"]));
  const scratch = join(box.hyveHome, "cache/sources/scratch");
  await eventually(async () => assert.deepEqual(await box.snapshot(scratch), {}));
});

Deno.test("a new module validates, and takes a cluster through its whole life", async () => {
  await using box = await sandbox();
  await box.ok(["module", "init", "k3s"]);
  assert.equal((await box.ok(["module", "validate", "./modules/k3s"])).stderr, "");
  assert.match((await box.fails(["module", "init", "k3s"])).stderr, /modules\/k3s exists/);

  const driver = { source: "./modules/k3s" };
  await box.cluster("dev", { driver });
  await box.ok(["reconcile"]);
  assert.equal((await box.state("dev")).driverOutputs.HYVE_CLUSTER_ID, "pretend-dev");
  await box.cluster("dev", { driver, params: { node_count: "3" } });
  await box.ok(["reconcile"]);
  assert.equal(await box.read(join(box.hyveHome, "pretend-clusters/dev")), "3\n");
  await box.cluster("dev", { driver, delete: true });
  await box.ok(["reconcile"]);
  assert.equal(box.exists("clusters/dev.yaml"), false);
});

Deno.test("a new auth-only module is two files, and gives access", async () => {
  await using box = await sandbox();
  await box.ok(["module", "init", "lab", "--auth-only"]);
  assert.deepEqual(Object.keys(await box.snapshot("modules/lab")).sort(), [
    "auth.sh",
    "module.yaml",
  ]);
  await box.cluster("lab", {
    driver: { source: "./modules/lab" },
    params: { kubeconfig: (await box.credentials()).kubeconfig },
    resources: [{ name: "key", secret: { keys: ["HOME"] } }],
  });
  await box.ok(["reconcile"]);
  assert.ok(await box.api("GET", `/api/v1/namespaces/${box.namespace}/secrets/key`));

  await Deno.rename(box.path("modules/lab/auth.sh"), box.path("modules/lab/status.sh"));
  assert.match((await box.fails(["module", "validate", "lab"])).stderr, /has no auth/);
});

withGit.test("validate lists every fault of a module, and info reads one before it is locked", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, REPOSITORY);
  const params = [{ name: "size", required: true, choices: ["s", "m"], description: "Node size" }];
  const requirements = { tools: [{ name: "no-such-cli" }] };
  await repository.commit({
    "k3s/module.yaml": {
      kind: "Module",
      metadata: { name: "k3s" },
      spec: { params, requirements },
    },
    "k3s/status.sh": `touch '${box.path("ran")}'\nif true; then\n`,
    "k3s/create.yaml": "kind: Workflw\n",
    "k3s/delete.sh": `[ -n "$BASH_VERSION" ] || exec bash "$0"\nzones=(a b)\n`,
  });

  const { stdout } = await box.ok(["module", "info", source]);
  assert.match(stdout, /^size +yes +- +s, m +Node size$/m);
  assert.match(stdout, /^Operations: +status, create, delete$/m);
  const { stderr, json } = await box.fails(["module", "validate", source, "--json"]);
  assert.match(stderr, /cannot parse the script of status.sh/);
  assert.match(stderr, /create.yaml:1:7/);
  assert.match(stderr, /no-such-cli/);
  assert.deepEqual([json.valid, json.errors.length], [false, 2]);
  assert.deepEqual(await box.snapshot(), {});
});

Deno.test("a name or version that could be a path or a flag is refused", async () => {
  await using box = await sandbox();
  await box.program("git", `touch '${box.path("git-ran")}'`);
  await box.cluster("dev", { driver: { source: `${REPOSITORY}//../..` } });
  const files = await box.snapshot();
  assert.match((await box.fails(["module", "init", "../x"])).stderr, /"..\/x" is not a valid/);
  const flag = await box.fails(["module", "add", `${source}@--upload-pack=x`]);
  assert.match(flag.stderr, /"--upload-pack=x" is not a version/);
  assert.match(
    (await box.fails(["module", "install"])).stderr,
    /clusters\/dev.yaml:\d+.*may not hold/s,
  );
  assert.deepEqual(await box.snapshot(), files);
});
