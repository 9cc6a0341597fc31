const LONGEST_COMPARED = 256;

/** Edits from one text to another, where swapping two neighbours is one. Letter case is ignored. */
export function editDistance(left: string, right: string): number {
  const a = left.slice(0, LONGEST_COMPARED).toLowerCase();
  const b = right.slice(0, LONGEST_COMPARED).toLowerCase();
  const rows = [Array.from({ length: b.length + 1 }, (_, column) => column)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    const above = rows[i - 1]!;
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        above[j]! + 1,
        row[j - 1]! + 1,
        above[j - 1]! + Number(a[i - 1] !== b[j - 1]),
        swapped ? rows[i - 2]![j - 2]! + 1 : Infinity,
      );
    }
    rows.push(row);
  }
  return rows[a.length]![b.length]!;
}

/** The choice that was probably meant, if any is close. */
export function nearest(word: string, choices: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bound = Math.max(1, Math.min(3, Math.floor(word.length / 2) - 1)) + 1;
  for (const choice of choices) {
    if (Math.abs(choice.length - word.length) >= bound) continue;
    const distance = editDistance(word, choice);
    if (distance < bound) [best, bound] = [choice, distance];
  }
  return best;
}

/** A hint that names the nearest choice, or else all of them, if they are at most `most`. */
export function suggest(
  word: string,
  choices: readonly string[],
  most = Infinity,
): string | undefined {
  const meant = nearest(word, choices);
  if (meant !== undefined) return `Did you mean "${meant}"?`;
  return choices.length > 0 && choices.length <= most
    ? `Choose from: ${choices.join(", ")}.`
    : undefined;
}
