/** Does `work` the first time that `key` is asked for, and gives the same result after that. */
export type Once = <T>(key: string, work: () => Promise<T>) => Promise<T>;

export function once(): Once {
  const results = new Map<string, Promise<unknown>>();
  return <T>(key: string, work: () => Promise<T>) =>
    results.getOrInsertComputed(key, async () => await work()) as Promise<T>;
}
