import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { fromRunner } from "../support/helpers.ts";
import { type Json, needs, PROJECT, sandbox } from "../support/mod.ts";

const withSops = needs("sops", "age-keygen");
/** What someone who has tried the example has in it. */
const GENERATED = /\/fleet\/(\.env|\.age-key|\.plane|cluster-state|secrets)$/;

withSops.test("examples/fleet runs as its README says", async () => {
  await using box = await sandbox();
  const filter = (path: string): boolean => !GENERATED.test(path);
  await cp(join(PROJECT, "examples/fleet"), box.path(), { recursive: true, filter });
  let lines = 0;
  for (const directory of ["clusters", "profiles"]) {
    for (const { name } of Deno.readDirSync(box.path(directory))) {
      lines += (await box.read(join(directory, name))).trimEnd().split("\n").length;
    }
  }
  assert.ok(lines <= 250, `${lines} lines`);

  await box.program("hyve", `exec '${fromRunner("HYVE_BIN")}' "$@"`);
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(async () =>
    void await box.ok(["cluster", "delete", "dev", "--yes", "--path", ".plane"])
  );
  await box.run("./setup.sh");
  await box.ok(["validate"]);
  const { output } = await box.ok(["reconcile"]);

  const KUBECONFIG = /FLEET_KUBECONFIG='(.*)'/.exec(await box.read(".env"))![1];
  const kinds = "deployments,serviceaccounts,configmaps,secrets,resourcequotas";
  const { json } = await box.run("kubectl", ["get", kinds, "-A", "-o", "json"], {
    env: { KUBECONFIG },
  });
  const named = (name: string): Record<string, Json> =>
    Object.fromEntries(
      json.items.filter(({ metadata }: Json) => metadata.name === name).map((
        it: Json,
      ) => [it.metadata.namespace, it]),
    );
  const [ingress, dns, tokens] = [named("ingress"), named("dns"), named("api-token")];
  assert.deepEqual(
    [ingress, dns, tokens, named("monitoring")].map((it) => Object.keys(it).length),
    [12, 12, 12, 7],
  );
  assert.deepEqual(["dev-eu", "prod-us", "prod-eu"].map((it) => ingress[it].spec.replicas), [
    1,
    3,
    5,
  ]);
  assert.equal(dns["prod-us"].metadata.annotations["example.com/zone"], "us.example.net");
  assert.equal(
    dns["prod-us"].metadata.annotations["example.com/role"],
    "arn:example:iam::role/prod-us-dns",
  );
  const distinct = new Set(Object.values(tokens).map(({ data }) => atob(data.API_TOKEN)));
  assert.equal(distinct.size, 3);
  for (const token of distinct) assert.ok(token.startsWith("token-") && !output.includes(token));

  const rendered = (await box.ok(["render", "prod-eu", "api-token", "--objects"])).stdout;
  assert.match(rendered, /API_TOKEN: "\*\*\*"/);
  assert.match((await box.ok(["status", "prod-eu"])).stdout, /progressing/);

  const prod = await box.read("profiles/prod.yaml");
  await box.write({ "profiles/prod.yaml": prod.replace("1.0.0", "1.1.0") });
  const { stdout } = await box.ok(["diff"]);
  assert.equal(stdout.match(/chart 1\.0\.0 → 1\.1\.0/g)?.length, 1, stdout);
  assert.match(stdout, /0 to create, 4 to update, 0 to delete\./);
  await box.ok(["reconcile", "--selector", "tier=prod"]);
});
