import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { formatProblem } from "../../report/problem.ts";
import { temporaryDirectory } from "../../system/files.ts";
import { problemOf } from "../../model/errors.ts";
import { confineDirectory } from "./source_guard.ts";

const dependency = (path: string): string =>
  `dependencies: [{name: a, repository: "file://${path}"}]`;

/** A value that starts with `->` is a link. Each case is checked from `cache/repo/app`. */
const CASES: Record<string, [files: Record<string, string>, allowed: boolean]> = {
  "a base beside it, which names it back": [{
    "app/kustomization.yaml": "resources: [../base, absent.yaml]",
    "base/kustomization.yaml": "resources: [../app]",
  }, true],
  "a patch whose text looks like a path": [{
    "app/kustomization.yaml": "patches: [{path: /}]",
  }, true],
  "a chart's template that is named like a kustomization": [{
    "app/templates/kustomization.yaml": "{{- if .Values.flux }}\nkind: [",
  }, true],
  "a base outside": [{ "app/Kustomization": "bases: [../../../canary]" }, false],
  "a base whose component is outside": [{
    "app/kustomization.yaml": "resources: [../base]",
    "base/kustomization.yml": "components: [../../../canary]",
  }, false],
  "a subchart's dependency outside": [{
    "app/charts/sub/Chart.yaml": dependency("../../../../../canary"),
  }, false],
  "a dependency that holds a link to outside": [{
    "app/Chart.yaml": dependency("../library"),
    "library/file": "->../../../canary/file",
  }, false],
  "a base that only kustomize's line breaks take out of a comment": [{
    "app/kustomization.yaml": "namePrefix: a #\u2028resources: [../../../canary]",
  }, false],
  "a dependency outside that does not exist": [{
    "app/Chart.lock": dependency("../../../absent"),
  }, false],
  "a dependency that only Helm's line breaks take out of a comment": [{
    "app/Chart.yaml": `name: a #\u2028${dependency("../../../canary")}`,
  }, false],
  "a linked dependency whose own is outside as seen from the link": [{
    "app/Chart.yaml": dependency("../link"),
    "link": "->deep/down/library",
    "deep/down/library/Chart.yaml": dependency("../../../canary"),
  }, false],
};

for (const [name, [files, allowed]] of Object.entries(CASES)) {
  Deno.test(`a directory from git with ${name} is ${allowed ? "allowed" : "refused"}`, async () => {
    await using top = await temporaryDirectory();
    const repository = join(top.path, "cache/repo");
    for (const [file, content] of Object.entries({ ...files, "../../canary/file": "canary" })) {
      const path = join(repository, file);
      await Deno.mkdir(dirname(path), { recursive: true });
      if (content.startsWith("->")) await Deno.symlink(content.slice(2), path);
      else await Deno.writeTextFile(path, content);
    }
    const checked = confineDirectory(join(repository, "app"), join(top.path, "cache"));
    const isRefusal = (error: unknown): boolean =>
      /outside its git repository/.test(formatProblem(problemOf(error)));
    await (allowed ? checked : assert.rejects(checked, isRefusal));
  });
}
