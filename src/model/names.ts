import * as z from "zod";
import { HyveError } from "./errors.ts";

/** A name becomes a file's name and a program's argument, so it can be neither a path nor a flag. */
const NAME = /^[A-Za-z0-9][\w.-]{0,199}$/;
const RULE = 'up to 200 letters, digits, ".", "_" and "-", starting with a letter or digit';

export const nameSchema = z.string().regex(NAME, { error: ({ input }) => refusal(input) });

/** Older files write an empty string for a name that is not set. */
export const nameOrEmptySchema = z.string()
  .regex(new RegExp(`^$|${NAME.source}`), { error: ({ input }) => refusal(input) });

export function isName(text: string): boolean {
  return NAME.test(text);
}

/** For a name from the command line. `what` is a noun, such as `cluster`. */
export function checkName(what: string, name: string): void {
  if (isName(name)) return;
  throw new HyveError(`${JSON.stringify(name)} is not a valid ${what} name`, {
    hint: `Use ${RULE}.`,
  });
}

function refusal(input: unknown): string {
  return `${JSON.stringify(String(input).slice(0, 210))} is not a valid name: use ${RULE}`;
}
