import assert from "node:assert/strict";
import { join } from "node:path";
import { fromRunner } from "../support/helpers.ts";
import { needs, type Sandbox, sandbox } from "../support/mod.ts";

/** zsh also does the typing for bash. */
const withZsh = needs("zsh");
const withFish = needs("fish");

/** What is typed before Tab, and what it must become. */
const COMPLETED = {
  "reco": "reconcile",
  "help clu": "help cluster",
  "cluster resou": "cluster resources",
  "reconcile --dry": "reconcile --dry-run",
  "cluster list --js": "cluster list --json",
  "completions f": "completions fish",
  "diff --output=mark": "diff --output=markdown",
  "diff --output mark": "diff --output markdown",
  "reconcile staging pro": "reconcile staging production",
  "reconcile --only ing": "reconcile --only ingress",
  "status pro": "status production",
  "cluster auth sta": "cluster auth staging",
  "workflow run backup -c sta": "workflow run backup -c staging",
  "--path 'else where' cluster show e": "--path 'else where' cluster show edge",
  "diff --path clus": "diff --path clusters/",
  "cluster create sta": "cluster create sta",
};

/** Types each line and Tab into an interactive shell, whose Ctrl-T saves the line and clears it. */
const TYPIST = `
zmodload zsh/zpty
shell=$1 setup=$2; shift 2
zpty terminal $shell
zpty -w terminal "$setup; echo RE''ADY"
zpty -r -m terminal _ '*READY*'
for line; do
  zpty -w -n terminal "hyve $line"$'\\t\\C-t'
  zpty -r -m terminal _ '*SAVED*'
done
zpty -d terminal`;

async function repository(): Promise<Sandbox> {
  const box = await sandbox({ env: { TERM: "xterm" } });
  await Deno.symlink(fromRunner("HYVE_BIN"), join(box.bin, "hyve"));
  const driver = { source: "./module" };
  await box.cluster("edge", { driver });
  await Deno.mkdir(box.path("else where"));
  await Deno.rename(box.path("clusters"), box.path("else where/clusters"));
  await box.cluster("production", { driver, resources: [{ name: "ingress" }] });
  await box.cluster("staging", { driver, resources: [{ name: "a", ofThePlugin: {} }] });
  await box.write({
    "hyve.yaml": { plugins: ["./plugin.js"] },
    "plugin.js": `Deno.writeTextFileSync("plugin-ran", "");`,
    "clusters/broken.yaml": "a: [",
  });
  return box;
}

const TERMINAL_SHELLS = {
  bash: [
    "bash --norc -i",
    `eval "$(hyve completions bash)"; save() { echo "$READLINE_LINE" >>../lines; READLINE_LINE=; echo SAV''ED; }; bind -x '"\\C-t": save'`,
  ],
  zsh: [
    "zsh -f -i",
    `autoload compinit; compinit -u -D; eval "$(hyve completions zsh)"; save() { print -r -- "$LBUFFER" >>../lines; BUFFER=; echo SAV''ED; }; zle -N save; bindkey '^T' save`,
  ],
};

for (const [name, shell] of Object.entries(TERMINAL_SHELLS)) {
  withZsh.test(`Tab in ${name} completes commands, flags and clusters, and runs no plugin`, async () => {
    await using box = await repository();
    await box.run("zsh", ["-f", "-c", TYPIST, "typist", ...shell, ...Object.keys(COMPLETED)]);
    const lines = (await box.read("../lines")).trim().split("\n");
    assert.deepEqual(
      lines.map((line) => line.trim().slice("hyve ".length)),
      Object.values(COMPLETED),
    );
    assert.equal(box.exists("plugin-ran"), false);
  });
}

withFish.test("fish completes commands, flags and clusters", async () => {
  await using box = await repository();
  const script = `hyve completions fish | source
for line in $argv; echo (complete -C "hyve $line" | cut -f1); end`;
  const typed = Object.keys(COMPLETED);
  const { stdout, stderr } = await box.run("fish", ["--no-config", "-c", script, "--", ...typed]);
  assert.equal(stderr, "");
  const lines = stdout.split("\n").slice(0, -1)
    .map((word, index) => word ? typed[index]!.replace(/\S*$/, word) : typed[index]);
  assert.deepEqual(lines, Object.values(COMPLETED));
});
