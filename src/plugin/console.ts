import { AsyncLocalStorage } from "node:async_hooks";
import { format } from "node:util";

type Print = (message: string) => void;

const current = new AsyncLocalStorage<Print>();
const toStandardError = console.error;

/** Standard output is for results, so a plugin's `console.log` must not go there. */
export function redirectConsole(): void {
  const write = (...values: unknown[]): void => {
    const print = current.getStore();
    if (print) current.exit(() => print(format(...values)));
    else toStandardError(...values);
  };
  Object.assign(console, { log: write, info: write, debug: write, warn: write, error: write });
}

/** Gives `print` what `work` writes to the console, so that secrets in it can be masked. */
export function withConsole<T>(print: Print, work: () => T): T {
  return current.run(print, work);
}
