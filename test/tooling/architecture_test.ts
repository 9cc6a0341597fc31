import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { PROJECT, sandbox } from "../support/mod.ts";

interface Import {
  from: string;
  /** A path from the project's root, or a library as it was written. */
  to: string;
  typesOnly: boolean;
  lazy: boolean;
}

/** The front ends call the engine, and nothing beneath calls up. */
const LAYERS = [
  ["cli"],
  ["serve", "controller", "plugin/scaffold"],
  ["daemon"],
  ["repo"],
  ["state"],
  ["reconcile"],
  ["module", "workflow", "kube", "source", "toolchain", "report", "plugin", "secrets"],
  ["input", "system"],
  ["model"],
];

async function importsOf(entry: string): Promise<Import[]> {
  await using box = await sandbox();
  const { json } = await box.run(Deno.execPath(), ["info", "--json", entry], { cwd: PROJECT });
  const local = (url?: string) =>
    url?.startsWith("file:") ? relative(PROJECT, fileURLToPath(url)) : undefined;
  const imports: Import[] = [];
  for (const { specifier, dependencies = [] } of json.modules) {
    const from = local(specifier);
    for (const { specifier, code, type, isDynamic } of from ? dependencies : []) {
      const to = local((code ?? type).specifier) ?? specifier;
      imports.push({ from: from!, to, typesOnly: !code, lazy: Boolean(isDynamic) });
    }
  }
  return imports;
}

/** A file, and everything that it imports directly or through others. */
function reachable(start: string, imports: readonly Import[]): Set<string> {
  const byFile = Map.groupBy(imports, ({ from }) => from);
  const found = new Set([start]);
  for (const file of found) for (const { to } of byFile.get(file) ?? []) found.add(to);
  return found;
}

Deno.test("no folder has more than 20 source files side by side", () => {
  const sources = readdirSync(join(PROJECT, "src"), { recursive: true, encoding: "utf8" })
    .filter((path) => /(?<!_test)\.tsx?$/.test(path));
  assert.ok(sources.length > 0);
  const crowded = [...Map.groupBy(sources, (path) => dirname(path))]
    .filter(([, files]) => files.length > 20)
    .map(([folder, files]) => `src/${folder} has ${files.length}`);
  assert.deepEqual(crowded, []);
});

Deno.test("imports point one way", async (t) => {
  const imports = [...await importsOf("main.ts"), ...await importsOf("src/serve/page/main.tsx")];
  const forbid = (rule: string, isFault: (it: Import) => boolean) =>
    t.step(rule, () => {
      assert.deepEqual(imports.filter(isFault).map(({ from, to }) => `${from} -> ${to}`), []);
    });
  const layer = (path: string): number =>
    LAYERS.findIndex((folders) => folders.some((folder) => path.startsWith(`src/${folder}/`)));

  assert.ok(imports.some(({ from, to }) => layer(from) === 0 && to.startsWith("src/reconcile/")));
  await forbid(
    "every folder has a layer",
    ({ from }) => from.startsWith("src/") && layer(from) < 0,
  );
  await forbid(
    "no layer imports one above it",
    ({ from, to }) => layer(to) >= 0 && layer(to) < layer(from),
  );
  await forbid(
    "no import is part of a cycle, not even that of a type",
    ({ from, to }) => reachable(to, imports).has(from),
  );
  await forbid(
    "plugins import only the types of the contract",
    ({ from, to, typesOnly }) =>
      from.startsWith("plugins/") && to.startsWith("src/") &&
      !(typesOnly && to === "src/plugin/mod.ts"),
  );
  await forbid(
    "only main.ts imports plugins",
    ({ from, to }) => to.startsWith("plugins/") && from.startsWith("src/"),
  );
  await forbid(
    "the program imports no test or task",
    ({ to }) => /^(test|tools|fixtures)\//.test(to),
  );
  await forbid(
    "commander stays in src/cli",
    ({ from, to }) => to.includes("commander") && !from.startsWith("src/cli/"),
  );

  await t.step("--help loads no library but commander", () => {
    const loaded = reachable("main.ts", imports.filter((it) => !it.lazy && !it.typesOnly));
    const libraries = [...loaded].filter((name) =>
      !/^(src\/|node:|main\.ts|deno\.json)/.test(name)
    );
    assert.deepEqual(libraries, ["@commander-js/extra-typings"]);
  });

  await t.step("only serve and the controller load the libraries of a server", () => {
    const others = imports.filter((it) =>
      !it.typesOnly && !/^src\/(serve|controller)\//.test(it.to)
    );
    const loaded = [...reachable("main.ts", others)];
    assert.ok(loaded.includes("zod"));
    assert.deepEqual(loaded.filter((name) => /^(hono|preact|prom-client)/.test(name)), []);
  });

  await t.step("nothing depends on being run from source, or starts programs by itself", () => {
    const faults = [...new Set(imports.map(({ from }) => from))].filter((file) => {
      const text = readFileSync(join(PROJECT, file), "utf8");
      return /import\.meta\.(url|dirname|filename|resolve)|Deno\.execPath\(/.test(text) ||
        /new Deno\.Command|node:child_process/.test(text) && !file.startsWith("src/system/");
    });
    // The build replaces this one with its result.
    assert.deepEqual(faults, ["src/serve/page_bundle.ts"]);
  });
});
