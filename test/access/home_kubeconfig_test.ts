import assert from "node:assert/strict";
import { join } from "node:path";
import {
  AUTH_ONLY,
  homeKubeconfig,
  homeTokens,
  kubeconfigText,
  printKubeconfig,
  writeModule,
} from "../modules/support.ts";
import { type Sandbox, sandbox } from "../support/mod.ts";

/** Clusters whose kubeconfigs call everything `default`, and whose tokens are `for-NAME`. */
function writeClusters(box: Sandbox, ...names: string[]): Promise<void> {
  const print = printKubeconfig("for-$HYVE_CLUSTER_NAME").replace(":1/", ":1/$HYVE_CLUSTER_NAME/");
  const clusters = Object.fromEntries(names.map((name) => [name, {}]));
  return writeModule(box, { ...AUTH_ONLY, "auth.sh": `${print} >"$KUBECONFIG"` }, clusters);
}

Deno.test("cluster auth gives kubectl a working, private context", async () => {
  await using box = await sandbox();
  await box.cluster("dev");
  const { json, output } = await box.ok(["cluster", "auth", "dev", "--json"]);
  assert.deepEqual(json, { cluster: "dev", context: "dev", path: homeKubeconfig(box) });
  assert.ok(!output.includes((await box.credentials()).token));
  assert.equal((await Deno.stat(homeKubeconfig(box))).mode! & 0o777, 0o600);
  await box.run("kubectl", ["create", "configmap", "by-hand"]);
  assert.ok(await box.get("configmap", "by-hand"));
  assert.match((await box.fails(["cluster", "auth", "deb"])).stderr, /"deb"/);
});

Deno.test("kubeconfigs with the same names merge apart, and the user's file stays theirs", async () => {
  await using box = await sandbox();
  await writeClusters(box, "a", "b");
  const real = join(box.home, "dotfiles/kube.yaml");
  const own = `# my notes\n${kubeconfigText("my-own")}preferences:\n  colors: true\n`;
  await box.write({ [real]: own, [join(box.home, ".kube/other")]: "" });
  await Deno.chmod(real, 0o640);
  await Deno.symlink(real, homeKubeconfig(box));

  await box.ok(["cluster", "auth", "b"]);
  await box.ok(["cluster", "auth", "a"]);
  assert.deepEqual(await homeTokens(box), { a: "for-a", b: "for-b", default: "my-own" });
  const { clusters, "current-context": current } = await box.readYaml(real);
  assert.deepEqual(
    clusters.map(({ cluster }: { cluster: { server: string } }) =>
      new URL(cluster.server).pathname
    ),
    ["/default", "/b/default", "/a/default"],
  );
  assert.equal(current, "a");
  assert.ok((await Deno.lstat(homeKubeconfig(box))).isSymlink);
  assert.equal((await Deno.stat(real)).mode! & 0o777, 0o640);

  const merged = await box.read(real);
  await box.ok(["reconcile"]);
  assert.equal(await box.read(real), merged);

  await box.ok(["cluster", "deauth", "a"]);
  await box.ok(["cluster", "deauth", "b"]);
  assert.match((await box.ok(["cluster", "deauth", "default"])).stdout, /has no context that/);
  assert.equal(
    await box.read(real),
    own.replace("current-context: default", 'current-context: ""'),
  );
});

Deno.test("a context of the cluster's name that is not ours stays, and can be replaced as told", async () => {
  await using box = await sandbox();
  await writeClusters(box, "dev");
  await box.write({ [homeKubeconfig(box)]: kubeconfigText("older", "dev") });
  assert.match((await box.ok(["cluster", "deauth", "dev"])).stderr, /"dev" stays/);
  const { stderr } = await box.ok(["cluster", "auth", "dev"]);
  assert.deepEqual(await homeTokens(box), { "dev": "older", "hyve-dev": "for-dev" });

  await box.run("sh", ["-c", stderr.match(/To replace it: (.*)/)![1]!]);
  assert.doesNotMatch((await box.ok(["cluster", "auth", "dev"])).stderr, /warning/);
  assert.deepEqual(await homeTokens(box), { dev: "for-dev" });
});

Deno.test("sync removes only the stale contexts of this repository", async () => {
  await using box = await sandbox();
  await writeClusters(box, "kept", "gone", "theirs");
  await box.write({ [homeKubeconfig(box)]: kubeconfigText("my-own", "mine") });
  await box.run("cp", ["-R", box.repo, join(box.root, "other")]);
  await box.ok(["cluster", "auth", "theirs", "--path", join(box.root, "other")]);
  await box.ok(["cluster", "auth", "kept"]);
  await box.ok(["cluster", "auth", "gone"]);
  // kubectl rewrites the whole file in its own way.
  await box.run("kubectl", ["config", "rename-context", "gone", "renamed"]);
  await Promise.all([box.remove("clusters/gone.yaml"), box.remove("clusters/theirs.yaml")]);
  const before = await box.read(homeKubeconfig(box));

  await box.write({ "clusters/unreadable.yaml": "spec: [" });
  assert.match((await box.fails(["cluster", "auth", "sync"])).stderr, /unreadable.yaml is broken/);
  await box.remove("clusters/unreadable.yaml");
  const planned = await box.ok(["cluster", "auth", "sync", "--dry-run", "--json"]);
  assert.deepEqual(planned.json, { dryRun: true, removed: ["renamed"] });
  assert.equal(await box.read(homeKubeconfig(box)), before);

  assert.equal((await box.ok(["cluster", "auth", "sync"])).stdout, "Removed context renamed\n");
  assert.deepEqual(await homeTokens(box), {
    kept: "for-kept",
    mine: "my-own",
    theirs: "for-theirs",
  });
  assert.doesNotMatch(await box.read(homeKubeconfig(box)), /gone/);
});

Deno.test("a damaged ~/.kube/config is reported and left as it is", async () => {
  await using box = await sandbox();
  await writeClusters(box, "dev");
  const damaged = "users:\n- name: a\n  user: {token: canary\n";
  await box.write({ [homeKubeconfig(box)]: damaged });
  const { output } = await box.fails(["cluster", "auth", "dev"]);
  assert.match(output, /error: .*\.kube\/config:\d+/);
  assert.doesNotMatch(output, /canary/);
  assert.equal(await box.read(homeKubeconfig(box)), damaged);
});

Deno.test("thirty cluster auth at once give thirty valid contexts", async () => {
  await using box = await sandbox();
  const names = Array.from({ length: 30 }, (_, at) => `c${at}`);
  await writeClusters(box, ...names);
  await Promise.all(names.map((name) => box.ok(["cluster", "auth", name])));
  const expected = Object.fromEntries(names.map((name) => [name, `for-${name}`]));
  assert.deepEqual(await homeTokens(box), expected);
});
