import assert from "node:assert/strict";
import { parseKubeconfig } from "../kube/kubeconfig/kubeconfig.ts";
import { type ContextHints, type Snapshot, writtenContext } from "./home_auth.ts";

/** Each context is `name` or `name=token`, and the current one starts with `*`. */
function file(version: string, ...contexts: string[]): Snapshot {
  const parts = contexts.map((text) => text.replace("*", "").split("="));
  const config = {
    "current-context": parts[contexts.findIndex((text) => text.startsWith("*"))]?.[0],
    clusters: parts.map(([name]) => ({ name, cluster: { server: `https://${name}` } })),
    contexts: parts.map(([name]) => ({ name, context: { cluster: name, user: name } })),
    users: parts.map(([name, token]) => ({ name, user: { token } })),
  };
  return { version, entries: parseKubeconfig(JSON.stringify(config), "config") };
}

const known = { cached: { context: "x", server: "https://x" } };
const moved = { cached: { context: "x", server: "https://old" } };
const busy = { others: ["web-dev"] };
const CASES: [string, Snapshot, Snapshot, string | undefined, Partial<ContextHints>?][] = [
  ["nothing is written", file("1", "*dev"), file("1", "*dev"), undefined],
  ["the file is only touched", file("1", "*mine"), file("2", "*mine"), undefined],
  ["a context is added", file("1", "*mine"), file("2", "*mine", "x"), "x"],
  ["a token is renewed", file("1", "*mine", "x=a"), file("2", "*mine", "x=b"), "x"],
  ["a context is made current", file("1", "*mine", "x"), file("2", "mine", "*x"), "x"],
  ["two contexts are added", file("1", "*mine"), file("2", "*mine", "x", "y"), undefined],
  ["one of two is made current", file("1"), file("2", "x", "*y"), "y"],
  ["one of two has the cluster's name", file("1"), file("2", "x", "dev"), "dev"],
  ["the same bytes, a provider's name", file("1", "k3d-dev"), file("2", "k3d-dev"), "k3d-dev"],
  ["the same bytes, a similar name", file("1", "*web-dev"), file("2", "*web-dev"), undefined],
  ["it was written before", file("1", "*mine", "x"), file("1", "*mine", "x"), "x", known],
  ["that name is another server now", file("1", "x"), file("1", "x"), undefined, moved],
  ["another cluster's create wrote too", file("1"), file("2", "x", "*gke_web-dev"), "x", busy],
  ["only the other one wrote", file("1"), file("2", "*gke_web-dev"), undefined, busy],
  ["either could be the other's", file("1"), file("2", "x", "*y"), undefined, busy],
];

Deno.test("a context of ~/.kube/config is taken only if the script wrote it", () => {
  for (const [situation, before, after, expected, hints] of CASES) {
    assert.equal(writtenContext(before, after, { cluster: "dev", ...hints }), expected, situation);
  }
});
