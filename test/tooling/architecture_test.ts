import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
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
  ["serve", "controller", "toolchain", "plugin/scaffold"],
  ["repo", "state"],
  ["reconcile"],
  ["module", "workflow", "kube", "source", "report", "plugin"],
  ["input", "system"],
  ["model"],
];

async function importsOfProgram(): Promise<Import[]> {
  await using box = await sandbox();
  const { json } = await box.run(Deno.execPath(), ["info", "--json", "main.ts"], { cwd: PROJECT });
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

Deno.test("imports point one way", async (t) => {
  const imports = await importsOfProgram();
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
    "no layer imports one above it, but for the types of the plugin contract",
    ({ from, to, typesOnly }) =>
      layer(to) >= 0 && layer(to) < layer(from) && !(typesOnly && to === "src/plugin/mod.ts"),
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
    const loaded = new Set(["main.ts"]);
    for (const file of loaded) {
      for (const it of imports) {
        if (it.from === file && !it.lazy && !it.typesOnly) loaded.add(it.to);
      }
    }
    const libraries = [...loaded].filter((name) =>
      !/^(src\/|node:|main\.ts|deno\.json)/.test(name)
    );
    assert.deepEqual(libraries, ["@commander-js/extra-typings"]);
  });

  await t.step("nothing depends on being run from source, or starts programs by itself", () => {
    const faults = [...new Set(imports.map(({ from }) => from))].filter((file) => {
      const text = readFileSync(join(PROJECT, file), "utf8");
      return /import\.meta\.(url|dirname|filename)|Deno\.execPath\(/.test(text) ||
        /new Deno\.Command|node:child_process/.test(text) && !file.startsWith("src/system/");
    });
    assert.deepEqual(faults, []);
  });
});
