import assert from "node:assert/strict";
import { parseKubeconfig, resolveContext, type Resolved } from "./kubeconfig.ts";
import { withCluster, withoutClusters, withoutDuplicates } from "./edit.ts";

const OWN = `# mine
apiVersion: v1
clusters:
- cluster:
    server: https://own # the office
  name: dev
contexts:
- context:
    cluster: dev
    user: dev
  name: dev
current-context: dev
kind: Config
preferences: {}
users:
- name: dev
  user:
    token: "own"
`;
const access = (token: string): Resolved => ({
  cluster: { server: `https://${token}` },
  context: {},
  user: { token },
});
const add = (text: string, cluster: string, token = "new", repository = "/a") =>
  withCluster(text, { repository, cluster }, access(token));
const tokenOf = (text: string, context: string): unknown =>
  resolveContext(parseKubeconfig(text, ""), context)?.user.token;

Deno.test("a cluster can be added to every form of an empty kubeconfig", () => {
  const forms = ["", "# none\n", "{}", "clusters: null\nusers: []\ncontexts:\n", '{"users": []}'];
  for (const text of [...forms, "\ufeffkind: Config\r\n", "---\n"]) {
    assert.equal(tokenOf(add(text, "dev").text, "dev"), "new", JSON.stringify(text));
  }
});

Deno.test("a name that YAML would take for something else stays text", () => {
  for (const name of ["no", "y", "007", "1.10", "null"]) {
    const { text } = add(add(OWN, name).text, name, "newer");
    assert.equal(tokenOf(text, name), "newer", name);
    assert.equal(parseKubeconfig(text, "").current, name);
    assert.deepEqual(withoutClusters(text, () => true).contexts, [name]);
  }
});

Deno.test("adding a cluster and removing it gives the file back, but for the current context", () => {
  for (const original of [OWN, OWN.replaceAll("\n", "\r\n")]) {
    const { text } = withoutClusters(add(original, "web").text, () => true);
    assert.equal(text, original.replace("current-context: dev", 'current-context: ""'));
  }
});

Deno.test("a name that someone else uses is never taken over", () => {
  const first = add(OWN, "dev", "a");
  const second = add(first.text, "dev", "b", "/b");
  const { text, context } = add(second.text, "dev", "a2");
  assert.deepEqual([first.context, second.context, context], [
    "hyve-dev",
    "hyve-dev-2",
    "hyve-dev",
  ]);
  assert.deepEqual(["dev", "hyve-dev", "hyve-dev-2"].map((name) => tokenOf(text, name)), [
    "own",
    "a2",
    "b",
  ]);
});

Deno.test("a context that already gives the same access is used, and stays the user's", () => {
  assert.deepEqual(add(OWN, "dev", "own"), { text: OWN, context: "dev" });
});

Deno.test("an entry that the user's own context refers to outlives its cluster", () => {
  const borrowed = add(OWN, "web").text.replace("    cluster: dev\n", "    cluster: web\n");
  const { text } = withoutClusters(borrowed, () => true);
  assert.equal(resolveContext(parseKubeconfig(text, ""), "dev")?.cluster.server, "https://new");
  assert.deepEqual([...parseKubeconfig(text, "").user.keys()], ["dev"]);
});

Deno.test("of entries with one name the last is kept, and a tidy file is not reformatted", () => {
  const later = "- name: dev\n  user:\n    token: later\n";
  assert.equal(withoutDuplicates(OWN + later), OWN.replace('"own"', "later"));
  const odd = "users:\n      -   {name: a}\n";
  assert.equal(withoutDuplicates(odd), odd);
});
