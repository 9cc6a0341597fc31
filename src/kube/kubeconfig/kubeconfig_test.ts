import assert from "node:assert/strict";
import { problemsOf } from "../../model/errors.ts";
import { chooseContext, credentialsOf, parseKubeconfig } from "./kubeconfig.ts";

const CLUSTER = "clusters: [{name: c, cluster: {server: 'https://c'}}]\n";
const context = (name: string, fields = "cluster: c") => `{name: ${name}, context: {${fields}}}`;
const choose = (text: string): string => chooseContext(parseKubeconfig(text, "it"), "it");

Deno.test("the current context is used, else the only one", () => {
  const two = `${CLUSTER}contexts: [${context("a")}, ${context("b")}]\n`;
  assert.equal(choose(`${two}current-context: b`), "b");
  assert.equal(choose(`${CLUSTER}contexts: [${context("a")}]\ncurrent-context: ""`), "a");
  assert.throws(() => choose(two), /no current-context/);
  assert.throws(() => choose(`${two}current-context: z`), /no context "z"/);
});

Deno.test("a kubeconfig that cannot work is refused with what it lacks", () => {
  const cases: [string, RegExp][] = [
    ["Error: not logged in", /has no context/],
    ["please log in", /is not a kubeconfig/],
    ["contexts: 3", /"contexts" in it is not a list/],
    [`contexts: [${context("a")}]`, /no server for cluster "c"/],
    [`${CLUSTER}contexts: [${context("a", "cluster: c, user: u")}]`, /no user "u"/],
  ];
  for (const [text, message] of cases) assert.throws(() => choose(text), message);
});

Deno.test("a syntax error does not quote the line", () => {
  assert.throws(() => choose("x:\n  token: hunter2: ["), (error) => {
    assert.equal(problemsOf(error)[0].location?.line, 2);
    return !JSON.stringify(problemsOf(error)).includes("hunter2");
  });
});

Deno.test("credentials are tokens, passwords and keys, wherever a user holds them", () => {
  const env = [{ name: "AWS_PROFILE", value: "prod" }, {
    name: "AWS_SECRET_ACCESS_KEY",
    value: "4",
  }];
  const users = [
    { token: "1", tokenFile: "/token", username: "admin", password: "2" },
    { "client-key-data": "3", "client-certificate-data": "public", "client-key": "/key" },
    { exec: { command: "aws", env } },
    { "auth-provider": { config: { "id-token": "5", "client-secret": "6", "client-id": "app" } } },
  ].map((user, name) => ({ name, user }));
  const entries = parseKubeconfig(JSON.stringify({ users }), "it");
  assert.deepEqual(credentialsOf(entries), ["1", "2", "3", "4", "5", "6"]);
});
