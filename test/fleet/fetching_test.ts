import assert from "node:assert/strict";
import { join } from "node:path";
import { recordCommands, writeChart } from "../kinds/charts.ts";
import { gitRepository } from "../source/git_host.ts";
import { configMap, sandbox, withGit } from "../support/mod.ts";

withGit.test("a chart and a remote file are fetched once, however many clusters use them", async () => {
  await using box = await sandbox();
  const repository = await gitRepository(box, "git.example/acme/base");
  await repository.commit({ "shared.yaml": configMap("shared") });
  await writeChart(box, "../web");
  await box.run("helm", ["package", "../web", "--destination", "../site"]);
  await box.run("helm", ["repo", "index", "../site"]);
  const requests: string[] = [];
  const options = { hostname: "127.0.0.1", port: 0, onListen(): void {} };
  await using site = Deno.serve(options, async ({ url }) => {
    const { pathname } = new URL(url);
    requests.push(pathname);
    return new Response(await Deno.readFile(join(box.root, "site", pathname)));
  });

  const resources = [
    { name: "shared", source: `${repository.source}//shared.yaml` },
    { name: "app", helm: { chart: "web", repo: `http://127.0.0.1:${site.addr.port}` } },
  ];
  for (const name of ["a", "b", "c"]) await box.cluster(name, { resources });
  const commands = await recordCommands(box, "git");
  const { events } = await box.ok(["diff", "--json"]);

  assert.equal(events.filter(({ type }) => type === "resource.drifted").length, 6);
  assert.deepEqual(requests, ["/index.yaml", "/web-1.0.0.tgz"]);
  assert.deepEqual((await commands()).match(/ (ls-remote|fetch|clone) /g), [
    " ls-remote ",
    " fetch ",
  ]);
});

Deno.test("a cluster that fails at shared work does not fail those that share it", async () => {
  await using box = await sandbox();
  const { kubeconfig, token } = await box.credentials();
  const kubectl = `${box.env.HYVE_TOOLS}/bin/kubectl`;
  await box.write({
    "base/kustomization.yaml": { resources: ["shared.yaml"] },
    "base/shared.yaml": configMap("shared"),
    "../expired": (await box.read(kubeconfig)).replace(token, "expired"),
  });
  const slowly = `[ "$1" != kustomize ] || sleep 1`;
  await box.program("kubectl", `${slowly}\nexec ${kubectl} "$@"`);
  const entry = { name: "base", kustomize: { path: "./base" } };
  await box.cluster("a", { resources: [entry], params: { path: box.path("../expired") } });
  await box.cluster("b", { resources: [{ ...entry, timeout: "200ms" }] });
  await box.cluster("c", { resources: [entry] });
  const { events } = await box.fails(["diff", "--concurrency", "1", "--json"]);
  const outcomes = events.flatMap(({ outcome }) => outcome ?? []);
  assert.deepEqual(outcomes, ["failed", "failed", "changed"]);
});

Deno.test("few of a cluster's releases are rendered at a time", async () => {
  await using box = await sandbox();
  await writeChart(box, "chart");
  const log = join(box.root, "helms");
  const helm = `${box.env.HYVE_TOOLS}/bin/helm`;
  const count = `echo 1 >>${log}; sleep 0.3; echo -1 >>${log}`;
  await box.program("helm", `case $1 in version|show) ;; *) ${count} ;; esac\nexec ${helm} "$@"`);
  const resources = [..."abcdefgh"].map((name) => ({ name, helm: { chart: "./chart" } }));
  await box.cluster("dev", { resources });
  await box.ok(["diff"]);
  let running = 0;
  const counts = (await box.read(log)).trim().split("\n").map((step) => running += Number(step));
  assert.equal(counts.length, 16);
  assert.ok(Math.max(...counts) <= 4, `${counts}`);
});
