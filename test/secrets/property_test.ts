// Any string, from each source and through each kind, arrives whole and leaks nowhere.
import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { stringify } from "yaml";
import { recordCommands, writeChart } from "../kinds/charts.ts";
import { type Sandbox, sandbox } from "../support/mod.ts";
import {
  assertHidden,
  encrypt,
  leftBehind,
  liveSecret,
  secretManifest,
  withSops,
} from "./support.ts";

const SEED = 15;
const SOURCES = ["PROCESS", "DOTENV", "FILE", "YAML", "SOPS", "COMMAND"] as const;
const KNOWN_TRAPS = [
  ...["abc #def", "!abc", "007", "+12", "1.10", "123456789", "null", "TRUE", "~", "{a,b}", "[a]"],
  ...['"quoted"', "it's", "a\\,b\\n", " padded ", "${PATH}", "x\nk: v\n", "é😀\u2028", "a\r\nb"],
];
const unit = fc.oneof(
  fc.constantFrom(..."\"'#!&*|>-:,[]{}%@`\\$= \n\t0"),
  fc.string({ unit: "grapheme", minLength: 1, maxLength: 1 }),
);

/** The same number of values for each seed. The last is 4 KB long. */
async function sample(seed: number): Promise<string[]> {
  const strings = (minLength: number, numRuns: number): Promise<string[]> =>
    fc.sample(fc.string({ unit, minLength, maxLength: minLength + 20 }), { seed, numRuns });
  return [...await strings(12, 10), ...await strings(4096, 1)];
}

function dotenv(variables: Record<string, string>): string {
  const quoted = (value: string): string => value.replace(/["\\]/g, "\\$&").replaceAll("\r", "\\r");
  return Object.entries(variables).map(([name, value]) => `${name}="${quoted(value)}"\n`).join("");
}

/** Puts the values in every source, and gives all the variables. */
async function supply(box: Sandbox, values: string[]): Promise<Record<string, string>> {
  const of = (source: typeof SOURCES[number]): Record<string, string> =>
    Object.fromEntries(values.map((value, at) => [`${source}_${at}`, value]));
  Object.assign(box.env, of("PROCESS"));
  await encrypt(box, { "sops.json": JSON.stringify(of("SOPS")) });
  await box.write({
    ".env": dotenv(of("DOTENV")),
    "file.env": dotenv(of("FILE")),
    "file.yaml": stringify(of("YAML")),
    [join(box.root, "vault.json")]: JSON.stringify(of("COMMAND")),
  });
  return Object.assign({}, ...SOURCES.map(of));
}

withSops.test("any string arrives byte for byte, and is in no output, file or command line", async () => {
  await using box = await sandbox();
  const [first, second] = [await sample(SEED), await sample(SEED + 1)];
  const variables = await supply(box, [...KNOWN_TRAPS, ...first]);
  const names = Object.keys(variables);
  const manifest = (name: string, quote: string): string =>
    secretManifest(name, "stringData:") +
    names.map((key) => `  ${key}: ${quote}\${${key}}${quote}\n`).join("");
  const chart = secretManifest(
    "chart",
    "data:\n{{- range $key, $value := .Values }}\n  {{ $key }}: {{ toString $value | b64enc }}\n{{- end }}",
  );
  await box.write({
    "secrets.yaml": [manifest("plain", ""), manifest("single", "'"), manifest("double", '"')]
      .join("---\n"),
  });
  await writeChart(box, "chart", { "templates/secret.yaml": chart });
  const values = Object.fromEntries(names.map((name) => [name, `\${${name}}`]));
  await box.cluster("dev", {
    envFrom: [
      { file: "./file.env" },
      { file: "./file.yaml" },
      { sops: "./sops.json" },
      { command: ["cat", join(box.root, "vault.json")] },
    ],
    resources: [
      { name: "entry", secret: { keys: names } },
      { name: "manifest", source: "./secrets.yaml", values: { UNUSED: "1" } },
      { name: "chart", helm: { chart: "./chart", values } },
    ],
  });
  const commands = await recordCommands(box, "helm", "kubectl", "sops");
  const assertArrived = async (expected: Record<string, string>): Promise<void> => {
    for (const name of ["entry", "plain", "single", "double", "chart"]) {
      const live = await liveSecret(box, name);
      for (const key of names) assert.equal(live[key], expected[key], `${key} in ${name}`);
    }
  };

  let { output } = await box.ok(["reconcile"]);
  await assertArrived(variables);

  const rotated = await supply(box, [...KNOWN_TRAPS, ...second]);
  output += (await box.ok(["diff", "--output", "markdown"])).output;
  output += (await box.ok(["reconcile", "--json"])).output;
  await assertArrived(rotated);

  const failing = `{{ fail (printf "%q and %s" .Values.SOPS_20 .Values.COMMAND_21) }}`;
  await box.write({ "chart/templates/secret.yaml": failing });
  const failed = await box.fails(["reconcile"]);
  assert.match(failed.output, /\*\*\*/);
  const secrets = [...first, ...second].flatMap((it) => [it, JSON.stringify(it).slice(1, -1)]);
  assertHidden(output + failed.output + await commands() + await leftBehind(box), ...secrets);
});
