import assert from "node:assert/strict";
import { homeKubeconfig } from "../modules/support.ts";
import { configMap, fakeCloud, sandbox } from "../support/mod.ts";
import { note, notes, oneJob, writeWorkflow } from "./support.ts";

const RUN = ["workflow", "run", "w"];
const action = (verb: string, file: string) => ({ action: `kubectl-${verb}`, with: { file } });

Deno.test("steps get their cluster's variables and kubeconfig, and never the user's", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const { kubeconfig } = await box.credentials();
  await cloud.cluster("dev", { region: "lon1", params: { size: "s" } });
  await box.ok(["reconcile"]);
  await box.write({ [homeKubeconfig(box)]: await box.read(kubeconfig) });
  const context = note("$(kubectl config current-context || echo none)");
  await writeWorkflow(box, {
    jobs: oneJob(
      note("$WORKFLOW_NAME,$WORKFLOW_CLUSTER,$HYVE_REPOSITORY,${#WORKFLOW_EXECUTION_ID}"),
      note("$HYVE_CLUSTER_NAME,$HYVE_CLUSTER_REGION,$HYVE_PARAM_SIZE,$HYVE_CLUSTER_ID"),
      context,
      { ...context, env: { KUBECONFIG: "${HOME}/.kube/config" } },
    ),
  });
  await box.ok([...RUN, "-c", "dev"]);
  assert.deepEqual(await notes(box), ["w,dev,repo,36", "dev,lon1,s,id-dev", "test", "test"]);
  await box.ok(RUN, { env: { KUBECONFIG: kubeconfig } });
  assert.deepEqual(await notes(box), ["w,,repo,36", ",,,", "none", "test"]);
});

Deno.test("actions apply and delete files and directories, and need a cluster", async () => {
  await using box = await sandbox();
  await box.cluster("dev");
  await box.write({ "k8s/dev.yaml": configMap("one"), "k8s/more/two.yaml": configMap("two") });
  await writeWorkflow(box, {
    jobs: oneJob(
      action("apply", "k8s/${HYVE_CLUSTER_NAME}.yaml"),
      { ...action("apply", "more"), workingDir: "k8s" },
      note("$(kubectl get configmap one two -o name | xargs)"),
      { ...action("delete", "./dev.yaml"), workingDir: "k8s" },
      action("delete", box.path("k8s/dev.yaml")),
    ),
  });
  assert.match((await box.fails(RUN)).stderr, /has no cluster[^]*--cluster/);
  await box.ok([...RUN, "--cluster", "dev"]);
  assert.deepEqual(await notes(box), ["configmap/one configmap/two"]);
  assert.equal(await box.get("configmap", "one"), null);
});

Deno.test("secretsFrom hands steps a Secret's keys, and keeps them out of the log", async () => {
  await using box = await sandbox();
  await box.cluster("vault");
  await box.api("POST", `/api/v1/namespaces/${box.namespace}/secrets`, {
    metadata: { name: "db" },
    stringData: { password: "canary-pässword", USER_NAME: "canary-user" },
  });
  const from = { cluster: "vault", namespace: box.namespace, secretRef: "db" };
  const jobs = oneJob(note("$DB_PASSWORD $USER_NAME"), {
    run: "echo $DB_PASSWORD; echo $USER_NAME",
  });
  const keys = [{ key: "password", env: "DB_PASSWORD" }, { key: "USER_NAME" }];
  await writeWorkflow(box, { secretsFrom: [{ ...from, keys }], jobs });
  assert.doesNotMatch((await box.ok(RUN)).output, /canary/);
  assert.deepEqual(await notes(box), ["canary-pässword canary-user"]);

  await writeWorkflow(box, { secretsFrom: [{ ...from, keys: [{ key: "pasword" }] }], jobs });
  assert.match((await box.fails(RUN)).stderr, /no key "pasword"[^]*Did you mean "password"/);
  await writeWorkflow(box, { secretsFrom: [{ secretRef: "absent" }], jobs });
  assert.match(
    (await box.fails([...RUN, "-c", "vault"])).stderr,
    /Secret "absent".*does not exist/,
  );
});

Deno.test("a workflow for the client runs by hand, and is refused as a hook", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  await cloud.cluster("dev", { workflows: { beforeCreate: [{ name: "w" }] } });
  await writeWorkflow(box, { runtime: "client", jobs: oneJob(note("ran")) });
  assert.match((await box.fails(["reconcile"])).stderr, /"runtime: client" cannot be a hook/);
  await box.ok(RUN);
  assert.deepEqual(await notes(box), ["ran"]);
});
