import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { configMap, fakeCloud, sandbox } from "../support/mod.ts";

const crlf = (text: string): string => text.replaceAll("\n", "\r\n");
const utf16 = (text: string): Uint8Array => Buffer.from(`\ufeff${crlf(text)}`, "utf16le");

Deno.test("a repository saved on Windows reconciles, and an edit keeps its form", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  const gone = "    - name: old # no longer needed\n      delete: true\n";
  const definition = (entry: string): string =>
    `---
apiVersion: v1
kind: Cluster
metadata: {name: dev, region: 01}
spec:
  driver: {source: ./modules/cloud}
  params: {acct: 008, geo: no, release: 1.10} # as typed
  resources:
    - {name: 'web', source: ./web.yaml, values: {ONE: 1.0}}
${entry}    - name: shared
    - name: keys
      secret: {keys: [A, B, C, D, PEM]}`;
  await box.write({
    "hyve.yaml": "\ufeffreconcile:\r\n",
    "clusters/team/dev.yml": utf16(definition(gone)),
    "web.yaml": utf16(configMap("web", { lines: "é ${ONE} ${HYVE_PARAM_GEO}\n$${KEPT}\n" })),
    "resources/shared.yaml": { kind: "Resource", spec: { manifest: configMap("shared") } },
    ".env": crlf(`\ufeffA=ab#cd\nB='p$HOME'\nexport C=file\nD=\nPEM="-----BEGIN\nabc\n-----END"`),
  });
  await Deno.chmod(box.path("clusters/team/dev.yml"), 0o640);

  await box.ok(["reconcile"], { env: { C: "process" } });

  const env = await cloud.env("create", "dev");
  assert.deepEqual(
    [env.HYVE_CLUSTER_REGION, env.HYVE_PARAM_ACCT, env.HYVE_PARAM_GEO, env.HYVE_PARAM_RELEASE],
    ["01", "008", "no", "1.10"],
  );
  const live = (path: string) => box.api("GET", `/api/v1/namespaces/${box.namespace}/${path}`);
  assert.deepEqual((await live("configmaps/web")).data, { lines: "é 1.0 no\n${KEPT}\n" });
  assert.equal((await live("configmaps/shared")).metadata.name, "shared");
  assert.deepEqual(
    Object.values<string>((await live("secrets/keys")).data).map(atob),
    ["ab#cd", "p$HOME", "process", "", "-----BEGIN\nabc\n-----END"],
  );
  const path = box.path("clusters/team/dev.yml");
  assert.deepEqual(Buffer.from(await Deno.readFile(path)), utf16(definition("")));
  assert.equal((await Deno.stat(path)).mode! & 0o777, 0o640);
});

Deno.test("a broken file names itself, and stops no other cluster", async () => {
  await using box = await sandbox();
  const cloud = await fakeCloud(box);
  for (const name of ["good", "twin", "merged"]) await cloud.cluster(name);
  await box.write({
    "clusters/copy.yaml": await box.read("clusters/twin.yaml"),
    "clusters/typo.yaml":
      "metadata: {name: typo}\nspec:\n  driver: {source: ./modules/cloud}\n  delte: true\n",
    "clusters/latin1.yaml": Buffer.from("# ok\n# caf\xe9\n", "latin1"),
    "hyve.yml": "",
    "clusters/huge.yaml": "",
    "clusters/old.state.yaml": "not: [a cluster",
    "cluster-state/merged.state.yaml": "driverOutputs:\n<<<<<<< HEAD\n  HYVE_ID: a\n=======\n",
  });
  await Deno.symlink("../elsewhere", box.path("clusters/team"));
  await Deno.truncate(box.path("clusters/huge.yaml"), 2 ** 30);

  const { stderr } = await box.fails(["reconcile"]);

  for (
    const expected of [
      /clusters\/typo.yaml:4:3: Unknown key "delte"[^]*?delte: true[^]*?Did you mean "delete"/,
      /clusters\/copy.yaml:4:9: Cluster "twin" is also defined in clusters\/twin.yaml/,
      /clusters\/twin.yaml:4:9: Cluster "twin" is also defined in clusters\/copy.yaml/,
      /clusters\/latin1.yaml:2:6: The text is not valid UTF-8/,
      /clusters\/huge.yaml: it is larger than the limit of 64 MiB/,
      /Cannot read clusters\/team: no such file/,
      /hyve.yml is ignored/,
      /cluster-state\/merged.state.yaml:2:1: .*conflict markers/,
    ]
  ) assert.match(stderr, expected);
  assert.doesNotMatch(stderr, /old.state/);
  const calls = await cloud.calls();
  assert.deepEqual(calls.filter((call) => !call.endsWith(" good")), []);
  assert.ok(calls.includes("create good"));
});

Deno.test("a 20 MB bundle is read", async () => {
  await using box = await sandbox();
  const description = "Words about this field, which go on for a while. ".repeat(4);
  const fields = Array.from(
    { length: 2000 },
    (_, at) => `    field${at}:\n      description: ${description}\n      type: string\n`,
  ).join("");
  const bundle = Array.from(
    { length: 45 },
    (_, at) =>
      "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n" +
      `metadata: {name: c${at}.example.com}\nspec:\n  properties:\n${fields}`,
  ).join("");
  assert.ok(bundle.length > 20 * 2 ** 20);
  await box.write({ "crds.yaml": `${bundle}---\nkind: Last\n` });
  await box.cluster("dev", {
    driver: { source: "plugin:kubeconfig" },
    resources: [{ name: "crds", source: "./crds.yaml" }],
  });

  // The one fault is at the very end, so finding it shows that all of the file was read.
  const { problems } = (await box.fails(["validate", "--json"])).json;
  assert.equal(problems.length, 1);
  assert.equal(problems[0].location.line, bundle.split("\n").length + 1);
});
