import assert from "node:assert/strict";
import { parseKubeconfig } from "../../kube/kubeconfig/kubeconfig.ts";
import { confineKubeconfig } from "./kubeconfig_guard.ts";

function kubeconfig(user: object, cluster: object = {}): string {
  return JSON.stringify({
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a", namespace: "shop" } }],
    clusters: [{ name: "a", cluster: { server: "https://cluster.test", ...cluster } }],
    users: [{ name: "a", user }, { name: "unused", user: { tokenFile: "/canary" } }],
  });
}

Deno.test("embedded credentials are kept, and entries that the context does not use are dropped", () => {
  const user = { "client-certificate-data": "Yw==", "client-key-data": "aw==" };
  const { text, namespace } = confineKubeconfig(kubeconfig({ ...user, exec: null }), []);
  assert.deepEqual([...parseKubeconfig(text, "").user.values()], [user]);
  assert.equal(namespace, "shop");
});

Deno.test("a field that names a file, or that is not known, is refused", () => {
  for (
    const field of ["tokenFile", "client-key", "client-certificate", "TokenFile", "Exec", "later"]
  ) {
    assert.throws(() => confineKubeconfig(kubeconfig({ [field]: "/canary" }), []), RegExp(field));
  }
  assert.throws(
    () => confineKubeconfig(kubeconfig({}, { server: "http://cluster.test" }), []),
    /https/,
  );
});

Deno.test("a rule allows a command by its leading words, and only the variables that it names", () => {
  const eks = "AWS_PROFILE=* aws --region * eks get-token";
  const cases: [rule: string, command: string, variables: string[], allowed: boolean][] = [
    ["login", "login --any argument", [], true],
    ["login", "./login", [], false],
    ["login", "login-other", [], false],
    ["login", "login", ["PATH"], false],
    ["login token", "login", [], false],
    [eks, "aws --region eu-west-1 eks get-token --cluster-name dev", ["AWS_PROFILE"], true],
    [eks, "aws --region eu-west-1 eks get-token", [], true],
    [eks, "aws --region eu-west-1 s3 ls", [], false],
    [eks, "aws --region --debug eks get-token", [], false],
    [eks, "aws --region eu-west-1 eks get-token", ["AWS_CONFIG_FILE"], false],
    ["*", "login", [], false],
    ["", "", [], false],
  ];
  for (const [rule, line, variables, allowed] of cases) {
    const [command, ...args] = line.split(" ");
    const exec = { command, args, env: variables.map((name) => ({ name, value: "x" })) };
    const confine = (): unknown => confineKubeconfig(kubeconfig({ exec }), [rule]);
    if (allowed) confine();
    else assert.throws(confine, /"exec" would run/, `${rule}: ${line}`);
  }
});
