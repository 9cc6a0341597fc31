import assert from "node:assert/strict";
import { join } from "node:path";
import { recordCommands, writeChart } from "../kinds/charts.ts";
import { gitRepository } from "../source/git_host.ts";
import { configMap, sandbox } from "../support/mod.ts";

Deno.test("a chart and a remote file are fetched once, however many clusters use them", async () => {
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
