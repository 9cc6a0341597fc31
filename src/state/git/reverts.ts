/**
 * Names a file in which `later` takes back every line that `earlier` changed. Both are patches with
 * no context lines, and `later` may hold many commits.
 */
export function revertedFile(earlier: string, later: string): string | undefined {
  const undone = changedLines(later);
  const opposite = (line: string): string => (line[0] === "+" ? "-" : "+") + line.slice(1);
  for (const [file, lines] of changedLines(earlier)) {
    const others = undone.get(file);
    if (lines.size > 0 && lines.values().every((line) => others?.has(opposite(line)))) return file;
  }
  return undefined;
}

/** By file, with their signs. Comments are left out, since a revert often adds one to say why. */
function changedLines(patch: string): Map<string, Set<string>> {
  const files = new Map<string, Set<string>>();
  for (const section of patch.split(/^diff --git /m).slice(1)) {
    const [head = "", ...hunks] = section.split(/^@@ .*$/m);
    const names = head.slice(0, head.indexOf("\n"));
    const file = names.slice(Math.ceil(names.length / 2)).replace(/^("?)b\//, "$1");
    const lines = files.getOrInsertComputed(file, () => new Set());
    // A binary file has no lines, but the ids of its two versions do as well.
    const [, before, after] = hunks.length === 0 && head.match(/^index (\w+)\.\.(\w+)/m) || [];
    if (before) lines.add(`-${before}`).add(`+${after}`);
    for (const [, sign, text = ""] of hunks.join("").matchAll(/^([+-])(.*)$/gm)) {
      const meant = text.replace(/(^|\s)#.*/, "").trimEnd();
      if (meant) lines.add(sign + meant);
    }
  }
  return files;
}
