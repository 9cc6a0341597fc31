import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import * as fc from "fast-check";
import { HyveError } from "../model/errors.ts";
import { cloneUrl, formatSource, isLocal, parseGitSource, shellWord } from "./address.ts";
import { moduleTarget, pluginTarget, workflowTarget } from "./targets.ts";

Deno.test("a source splits into repository, path and version", () => {
  const rows: [string, string, string, string?][] = [
    ["github.com/acme/k3s", "github.com/acme/k3s", ""],
    ["GitHub.com/Acme/k3s.git@v1.0.0", "github.com/Acme/k3s", "", "v1.0.0"],
    ["github.com/acme/all//a/b.yaml@feature/x", "github.com/acme/all", "a/b.yaml", "feature/x"],
    ["github.com/acme/all//./a//b/@", "github.com/acme/all", "a/b"],
    ["github.com/acme/all//@scope/x.yaml@main", "github.com/acme/all", "@scope/x.yaml", "main"],
    ["gitlab.com/group/team/k3s@>= 1.2, <2", "gitlab.com/group/team/k3s", "", ">= 1.2, <2"],
    ["git.example:8443/~me/k3s//my dir", "git.example:8443/~me/k3s", "my dir"],
  ];
  for (const [text, repository, path, version] of rows) {
    assert.deepEqual(parseGitSource(text), { repository, path, version });
  }
});

Deno.test("a source that could act as a flag, a path or code is refused by name", () => {
  const rows: [string, RegExp][] = [
    ["github.com/acme/k3s@--upload-pack=x", /"--upload-pack=x" is not a version/],
    ["github.com/acme/k3s@$(id)", /is not a version/],
    ["github.com/acme/k3s@a:refs/heads/b", /is not a version/],
    ["github.com/acme/k3s@../../x", /is not a version/],
    ["github.com/acme/k3s//../..", /the path "..\/.." may not hold/],
    ["github.com/acme/k3s//a\nb", /control character/],
    ["github.com/../k3s", /neither a git source nor a local path/],
    ["-oProxyCommand=x/acme/k3s", /neither/],
    ["ext::sh -c id/a/b", /neither/],
    ["modules/k3s", /neither/],
    ["github.com/acme/k3s/aws", /a path in a repository follows "\/\/"/],
    ["git@github.com:acme/k3s.git", /it is a URL/],
    ["https://me:hunter2@example.com/a/b", /"https:\/\/…@example.com\/a\/b": it is a URL/],
  ];
  for (const [text, message] of rows) assert.throws(() => parseGitSource(text), message);
  assert.throws(() => parseGitSource("a.b/c/d", { path: "../x.yaml" }), /may not hold/);
  assert.throws(() => parseGitSource("a.b/c/d", { version: "-f" }), /"-f" is not a version/);
  assert.throws(() => parseGitSource("a.b/c/d@v1", { version: "v2" }), /also given the version/);
});

Deno.test("only a path with a leading dot or slash is local", () => {
  assert.deepEqual(["./a", "../a", "/a", ".", ".."].filter((text) => !isLocal(text)), []);
  assert.deepEqual([".a/b/c", "a/b", "~/a", ""].filter(isLocal), []);
});

Deno.test("lock keys are spelled as the Go program spells them", () => {
  assert.equal(moduleTarget({ source: "a.b/c/d//e", version: "^1" })?.key, "a.b/c/d//e@^1");
  assert.equal(moduleTarget({ source: "a.b/c/d" })?.key, "a.b/c/d@latest");
  assert.equal(moduleTarget({ source: "a.b/c/d@v1" })?.key, "a.b/c/d@v1");
  assert.equal(workflowTarget({ source: "a.b/c/d//w.yaml" })?.key, "a.b/c/d//w.yaml@");
  assert.equal(workflowTarget({ source: "a.b/c/d@v1", path: "w.yaml" })?.key, "a.b/c/d//w.yaml@v1");
  assert.equal(pluginTarget("a.b/c/d//p.ts")?.key, "a.b/c/d//p.ts@latest");
  assert.equal(moduleTarget({ source: "plugin:kubeconfig" }), undefined);
});

Deno.test("any text is refused cleanly, or gives a plain URL and a path that stays inside", async () => {
  const piece = fc.oneof(
    fc.constantFrom(..."/ // .. . @ - -- : ? # % \\ .git v1 a b $( ` ; ~".split(" "), " ", "\n"),
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  const start = fc.constantFrom("", "h.io", "h.io/o/", "h.io/o/r", "h.io/o/r//", "h.io/o/r@");
  let accepted = 0;
  const property = fc.property(start, fc.array(piece, { maxLength: 6 }), (prefix, pieces) => {
    let source;
    try {
      source = parseGitSource(prefix + pieces.join(""));
    } catch (error) {
      return error instanceof HyveError;
    }
    accepted++;
    const url = new URL(cloneUrl(source));
    assert.equal(url.href, cloneUrl(source));
    assert.equal(url.username + url.search + url.hash, "");
    assert.match(join("/top", source.path), /^\/top(\/|$)/);
    assert.doesNotMatch(source.version ?? "", /^-|[:$`;\n]/);
    const versioned = { ...source, version: source.version ?? "latest" };
    assert.deepEqual(parseGitSource(formatSource(versioned)), versioned);
    return true;
  });
  await fc.assert(property, { seed: 7, numRuns: 5000 });
  assert.ok(accepted > 500, `only ${accepted} were accepted`);
});

Deno.test("a suggested command gives the shell its source as one word", () => {
  const words = ["a.b/c/d@v1", "a.b/c/d@>=1.2, <2", "a.b/c/d//it's $HOME;*@^1"];
  const script = `printf '%s\\n' ${words.map(shellWord).join(" ")}`;
  assert.equal(execFileSync("sh", ["-c", script], { encoding: "utf8" }), `${words.join("\n")}\n`);
});
