import assert from "node:assert/strict";
import type { Refs } from "./git.ts";
import { refOf } from "./remote.ts";
import { chooseRevision } from "./versions.ts";

function choose(version: string | undefined, tags: string, branches = "main"): string {
  const commits = (names: string) => new Map(names.split(" ").map((name) => [name, `of ${name}`]));
  const refs: Refs = { head: "of HEAD", tags: commits(tags), branches: commits(branches) };
  return chooseRevision({ repository: "a.b/c/d", path: "", version }, refs).ref;
}

Deno.test("a version chooses the tag, branch or commit that its author means", () => {
  const tags = "v1.2.0 v1.2.9 v1.10.0 v2.0.0 v2.1.0-rc.1 nightly 20250101";
  const rows: [version: string | undefined, ref: string, tags?: string, branches?: string][] = [
    [undefined, "v2.0.0"],
    ["latest", "v2.0.0"],
    ["latest", "v1.0.0-rc.2", "v1.0.0-rc.1 v1.0.0-rc.2"],
    ["latest", "HEAD", "nightly"],
    ["latest", "1.10", "1.9 1.10"],
    ["latest", "v3.0.0", "v3 v3.0.0"],
    ["^1.2", "v1.10.0"],
    ["~1.2", "v1.2.9"],
    ["~> 1.2", "v1.2.9"],
    ["1.x", "v1.10.0"],
    ["v1", "v1.10.0"],
    ["v1", "v1", "v1 v1.5.0"],
    ["1.2.0", "v1.2.0"],
    [">= 1.0, < 1.10", "v1.2.9"],
    [">=1, !=2.0.0", "v1.10.0"],
    ["^3 || ~1.2", "v1.2.9"],
    ["*", "v2.0.0"],
    [">=2.1.0-0", "v2.1.0-rc.1"],
    ["nightly", "nightly"],
    ["main", "main"],
    ["x", "x", tags, "x"],
    ["3.x", "3.x", tags, "3.x"],
    ["1234567", "1234567"],
    ["ABCDEF12", "ABCDEF12"],
  ];
  for (const [version, ref, ownTags = tags, branches] of rows) {
    assert.equal(choose(version, ownTags, branches), ref, `version ${version}`);
  }
});

Deno.test("a version that matches nothing is an error that lists the newest", () => {
  assert.throws(() => choose("^3", "v1.0.0 v2.0.0"), {
    problem: {
      message: `No tag, branch or commit of a.b/c/d matches "^3"`,
      hint: "Its newest versions are v2.0.0, v1.0.0.",
    },
  });
});

Deno.test("the locked ref is read from every form of resolved URL", () => {
  const rows: [string, string | undefined][] = [
    ["https://github.com/a/b.git@release/1", "release/1"],
    ["https://github.com/a/b/archive/refs/tags/v1.0.0.tar.gz", "v1.0.0"],
    ["https://github.com/a/b/archive/HEAD.tar.gz", "HEAD"],
    ["https://git.example/a/b/archive/v2.tar.gz#hooks/w.yaml", "v2"],
    ["https://raw.githubusercontent.com/a/b/release/1/hooks/w.yaml", "release/1"],
    ["", undefined],
  ];
  for (const [url, ref] of rows) assert.equal(refOf(url, "hooks/w.yaml"), ref);
});
