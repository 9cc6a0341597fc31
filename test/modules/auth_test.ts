import assert from "node:assert/strict";
import { configMap, sandbox } from "../support/mod.ts";
import {
  AUTH_ONLY,
  clusterAuth,
  homeKubeconfig,
  homeTokens,
  kubeconfigText,
  printKubeconfig,
  writeModule,
} from "./support.ts";

const resources = [{ name: "web", source: "./web.yaml" }];
const method = (name: string, script: string, exports?: string, deps?: string[]) => ({
  name,
  deps,
  auth: { script },
  exports,
});

Deno.test("the first method is the default, and each form of export works", async () => {
  await using box = await sandbox({ env: { KEEPER_KUBECONFIG: kubeconfigText("stale") } });
  const keeper = (token: string) => `export KEEPER_KUBECONFIG="$(${printKubeconfig(token)})"`;
  const methods = [
    method("local", `${printKubeconfig("by-file")} >"$KUBECONFIG"`, "KUBECONFIG", ["aws-cli"]),
    method("headless", keeper("by-variable"), "KEEPER_KUBECONFIG"),
    method(
      "tidy",
      `set -eu; trap 'touch tidied' EXIT\n${keeper("at-exit")}\nexit 0`,
      "KEEPER_KUBECONFIG",
    ),
    method("failing", `${keeper("unused")}\nfalse`, "KEEPER_KUBECONFIG", ["aws-cli"]),
    method("silent", "true", "KEEPER_KUBECONFIG"),
  ];
  await writeModule(box, { ...AUTH_ONLY, "auth.yaml": clusterAuth({ methods }) });
  const auth = (name: string) => ["cluster", "auth", "dev", "--method", name];

  assert.match((await box.ok(["cluster", "auth", "dev"])).stderr, /warning: .*deps: aws-cli/);
  assert.deepEqual(await homeTokens(box), { dev: "by-file" });
  await box.ok(auth("headless"));
  assert.deepEqual(await homeTokens(box), { dev: "by-variable" });
  await box.ok(auth("tidy"));
  assert.ok(box.exists("tidied"));

  assert.match((await box.fails(auth("failing"))).stderr, /exit status 1\n.*deps: aws-cli/);
  assert.match((await box.fails(auth("silent"))).stderr, /wrote no kubeconfig/);
  assert.match((await box.fails(auth("sso"))).stderr, /no auth method "sso".*local, headless/);
  assert.deepEqual(await homeTokens(box), { dev: "at-exit" });
});

Deno.test("the older shape is one method, whose verify runs against its kubeconfig", async () => {
  await using box = await sandbox();
  const { kubeconfig } = await box.credentials();
  const legacy = (script: string, command: string) =>
    writeModule(box, {
      ...AUTH_ONLY,
      "auth.yaml": clusterAuth({ bootstrap: { script }, verify: { command } }),
    });
  await legacy(`cp ${kubeconfig} "$KUBECONFIG"; exit 0`, "kubectl auth whoami >who");
  await box.ok(["cluster", "auth", "dev", "--method", "default"]);
  assert.match(await box.read("who"), new RegExp((await box.credentials()).user));

  await legacy(`cp ${kubeconfig} "$KUBECONFIG"`, "exit 4");
  assert.match((await box.fails(["cluster", "auth", "dev"])).stderr, /exit status 4/);
  await legacy("exit 5", "touch verified");
  assert.match((await box.fails(["cluster", "auth", "dev"])).stderr, /exit status 5/);
  assert.ok(!box.exists("verified"));
});

Deno.test("auth that fails or gives nothing never falls back to the user's own context", async () => {
  await using box = await sandbox();
  const { kubeconfig } = await box.credentials();
  await box.write({
    "web.yaml": configMap("web"),
    [homeKubeconfig(box)]: await box.read(kubeconfig),
  });
  const forms = {
    fails: { "auth.sh": "exit 1" },
    silent: { "auth.sh": "true" },
    touches: { "auth.sh": "touch ~/.kube/config" },
    garbage: { "auth.sh": `echo "please log in" >"$KUBECONFIG"` },
    promises: { "auth.yaml": clusterAuth({ methods: [method("a", "true", "KUBECONFIG")] }) },
    verifies: {
      "auth.yaml": clusterAuth({
        bootstrap: { script: "true" },
        verify: { command: "touch verified" },
      }),
    },
  };
  for (const [name, files] of Object.entries(forms)) {
    for (const [file, text] of Object.entries({ ...AUTH_ONLY, ...files })) {
      await box.write({ [`modules/${name}/${file}`]: text });
    }
    await box.cluster(name, { driver: { source: `./modules/${name}` }, resources });
  }
  const { events } = await box.fails(["reconcile", "--json"], { env: { KUBECONFIG: kubeconfig } });
  const failed = events.filter(({ outcome }) => outcome === "failed").map(({ cluster }) => cluster);
  assert.deepEqual(failed.sort(), Object.keys(forms).sort());
  assert.deepEqual(await box.apiRequests(), []);
  assert.ok(!box.exists("verified"));
});

Deno.test("scripts that write to ~/.kube/config take turns, and each gets its own context", async () => {
  await using box = await sandbox();
  const names = ["a", "b", "c"];
  const hook = `kubectl config view --raw -o 'jsonpath={..token}' >"$HYVE_CLUSTER_NAME.token"`;
  await box.write({
    [homeKubeconfig(box)]: kubeconfigText("my-own", "mine"),
    "workflows/look.yaml": {
      metadata: { name: "look" },
      spec: { jobs: [{ name: "look", steps: [{ run: hook }] }] },
    },
  });
  await writeModule(box, {
    ...AUTH_ONLY,
    "auth.sh": `set -e; mkdir busy; unset KUBECONFIG; name=cloud-$HYVE_CLUSTER_NAME
      kubectl config set-cluster $name --server=https://127.0.0.1:1/$name
      kubectl config set-credentials $name --token=for-$HYVE_CLUSTER_NAME
      kubectl config set-context $name --cluster=$name --user=$name
      [ $HYVE_CLUSTER_NAME = c ] || kubectl config use-context $name
      rmdir busy`,
  }, Object.fromEntries(names.map((name) => [name, {}])));
  for (const command of ["diff", "reconcile"]) {
    await box.ok([command]);
    assert.equal((await box.readYaml(homeKubeconfig(box)))["current-context"], "mine", command);
  }

  // The file is up to date now, so kubectl writes nothing at all for c.
  for (const name of ["a", "c"]) {
    await box.ok(["workflow", "run", "look", "-c", name]);
    assert.equal(await box.read(`${name}.token`), `for-${name}`);
  }
});

Deno.test("scripts that fill $KUBECONFIG run side by side", async () => {
  await using box = await sandbox();
  await box.write({ "hyve.yaml": { timeouts: { query: "1m" } } });
  await writeModule(box, {
    ...AUTH_ONLY,
    "auth.sh": `touch $HYVE_CLUSTER_NAME.in; until [ -f a.in ] && [ -f b.in ]; do sleep 0.1; done
      ${printKubeconfig("some-token")} >"$KUBECONFIG"`,
  }, { a: {}, b: {} });
  await box.ok(["reconcile"]);
  assert.ok(!box.exists(homeKubeconfig(box)));
});

Deno.test("duplicates leave ~/.kube/config after auth, but not in a dry run", async () => {
  await using box = await sandbox();
  const path = homeKubeconfig(box);
  await writeModule(box, { ...AUTH_ONLY, "auth.sh": `${printKubeconfig("t")} >"$KUBECONFIG"` });
  const doubled = `${kubeconfigText("older", "mine")}- name: mine\n  user:\n    token: newer\n`;
  await box.write({ [path]: doubled });
  await box.ok(["reconcile", "--dry-run"]);
  assert.equal(await box.read(path), doubled);
  await box.ok(["reconcile"]);
  assert.equal(await box.read(path), kubeconfigText("newer", "mine"));
  const { ino } = await Deno.stat(path);
  await box.ok(["reconcile"]);
  assert.equal((await Deno.stat(path)).ino, ino);
});

Deno.test("credentials stay out of the log, even of a script that traces itself and fails", async () => {
  await using box = await sandbox();
  await writeModule(box, {
    ...AUTH_ONLY,
    "auth.sh": `set -x; echo "open the browser" >&2; t=canary-one
      ${printKubeconfig("$t")} | tee "$KUBECONFIG"
      [ $HYVE_CLUSTER_NAME = good ] || { : --token=canary-two; exit 1; }`,
  }, { good: {}, bad: {} });
  const { output } = await box.fails(["reconcile"]);
  assert.match(output, /\[good\] auth: open the browser/);
  assert.match(output, /\[bad\].*auth failed with exit status 1/);
  assert.doesNotMatch(output, /canary/);
});

Deno.test("files that auth wrote beside its kubeconfig outlive their directory", async () => {
  await using box = await sandbox();
  const { plane, token } = await box.credentials();
  await box.write({ "web.yaml": configMap("web"), "ca.crt": plane.ca });
  await writeModule(box, {
    ...AUTH_ONLY,
    "auth.sh": `set -e; here=$(dirname "$KUBECONFIG"); cp ca.crt "$here/authority"
      kubectl config set-cluster c --server=${plane.server} --certificate-authority="$here/authority"
      kubectl config set-credentials u --token=${token}
      kubectl config set-context only --cluster=c --user=u --namespace=${box.namespace}`,
  }, { dev: { resources } });
  await box.ok(["reconcile"]);
  assert.ok(await box.get("configmap", "web"));
});
