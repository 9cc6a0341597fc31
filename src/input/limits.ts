/** Far above real use, and low enough that a refusal is quick and fits in memory. */
export const LIMITS = {
  /** Bytes of one file, and characters of its text once aliases are expanded. */
  size: 64 * 2 ** 20,
  /** Lists and maps inside one another. */
  depth: 200,
  /** Scalars, lists and maps in one file, once aliases are expanded. */
  values: 3_000_000,
  /** Punctuation in one document, which bounds its values before any is parsed. */
  separators: 2_000_000,
  /** Profiles that name one another, from a cluster down. */
  profileDepth: 16,
  /** Values in a profile, and in a cluster's entries once profiles and references are expanded. */
  expandedValues: 100_000,
  /** Characters of the same. */
  expandedSize: 16 * 2 ** 20,
} as const;

export const SIZE_LIMIT_TEXT = `${LIMITS.size / 2 ** 20} MiB`;

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}
