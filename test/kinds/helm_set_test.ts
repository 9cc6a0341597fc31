import assert from "node:assert/strict";
import * as fc from "fast-check";
import { resolveValues } from "../../plugins/kinds/helm/values.ts";
import { helmTest, writeChart } from "./charts.ts";

/** Prints every scalar with its Go type, which JSON alone would lose. */
const TEMPLATE = `{{- define "show" }}
{{- if or (kindIs "map" .) (kindIs "slice" .) }}
{{- "(" }}{{ range $key, $value := . }}{{ toJson $key }}:{{ include "show" $value }} {{ end }})
{{- else }}{{ kindOf . }} {{ toJson . }}{{ end }}
{{- end }}
{{- range $key, $value := .Values }}
# {{ $key }} {{ include "show" $value | b64enc }}
{{- end }}
`;

const text = (alphabet: string[], minLength = 0): fc.Arbitrary<string> =>
  fc.string({ unit: fc.constantFrom(...alphabet), minLength, maxLength: 4 });
const name = text([..."ab1/-] é", "\\.", "\\[", "\\=", "\\,", "\\\\"], 1);
const path = fc.array(fc.oneof(name.map((key) => `.${key}`), fc.nat(2).map((n) => `[${n}]`)), {
  maxLength: 4,
}).map((steps) => steps.join(""));
/** Without a bare comma or backslash, where Hyve differs from --set on purpose. */
const scalar = fc.oneof(
  text([..."a=.[ :#'é\n\u0085\u2028", "\\,"], 1),
  text([..."0123+-.e_x"], 1),
  fc.bigInt({ min: -(2n ** 64n), max: 2n ** 64n }).map(String),
  fc.mixedCase(fc.constantFrom("true", "false", "null", "yes", "~")),
);
const value = fc.oneof(scalar, fc.array(scalar, { maxLength: 3 }).map((items) => `{${items}}`));

helmTest("random keys and values mean what they mean to --set", async (box) => {
  await writeChart(box, "chart", { "templates/a.yaml": TEMPLATE });
  const samples = await fc.sample(fc.tuple(path, value), { seed: 7, numRuns: 600 });
  const entries = samples.map(([steps, written], index) => [`k${index}${steps}`, written] as const);
  const render = async (flags: string[], stdin?: string): Promise<string[]> => {
    const { stdout } = await box.run("helm", ["template", "./chart", ...flags], { stdin });
    return [...stdout.matchAll(/^# (k\d+) (.*)/gm)].map(([, key, shown]) => key + atob(shown!));
  };
  const unused = (): never => assert.fail("There are no files or variables");
  const { flags, stdin } = await resolveValues({ values: Object.fromEntries(entries) }, {
    expand: (written) => written,
    protect: (written) => written,
    restore: (value) => value,
    isSecret: unused,
    variable: unused,
    readFile: unused,
    parseYaml: unused,
  });
  const helms = await render(entries.map((entry) => `--set=${entry.join("=")}`));
  assert.ok(helms.length > 550);
  assert.deepEqual(await render(flags, stdin), helms);
});
