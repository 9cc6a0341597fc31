// The part of zod 4 that schemas commonly need, declared here so that a plugin type-checks with
// nothing to download. At run time, `z` is the whole of zod. For all of its types, import
// "npm:zod@4" in hyve.d.ts in place of this file.

type Message = string | { error?: string; path?: PropertyKey[] };
type Shape = Record<string, ZodType>;
type Flat<T> = { [Key in keyof T]: T[Key] } & unknown;
type Fields<S extends Shape> = Flat<
  & { -readonly [Key in keyof S as S[Key] extends Optional ? never : Key]: output<S[Key]> }
  & { -readonly [Key in keyof S as S[Key] extends Optional ? Key : never]?: output<S[Key]> }
>;
type Parsed<T> =
  | { success: true; data: T; error?: never }
  | { success: false; data?: never; error: ZodError };

interface Optional {
  readonly _optional: true;
}

export type output<Schema extends ZodType> = Schema["_output"];
export type { output as infer };

export interface ZodError extends Error {
  issues: { message: string; path: PropertyKey[] }[];
}

export interface ZodType<T = unknown> {
  readonly _output: T;
  parse(value: unknown): T;
  safeParse(value: unknown): Parsed<T>;
  optional(): ZodType<T | undefined> & Optional;
  nullable(): ZodType<T | null>;
  nullish(): ZodType<T | null | undefined> & Optional;
  default(value: NonNullable<T> | (() => NonNullable<T>)): ZodType<Exclude<T, undefined>>;
  prefault(value: unknown): ZodType<Exclude<T, undefined>>;
  describe(description: string): this;
  meta(metadata: Record<string, unknown>): this;
  refine(check: (value: T) => unknown, message?: Message): this;
  transform<Result>(change: (value: T) => Result): ZodType<Result>;
  pipe<Result>(next: ZodType<Result>): ZodType<Result>;
  or<Other>(other: ZodType<Other>): ZodType<T | Other>;
  array(): ZodArray<T>;
}

interface Sized<T> extends ZodType<T> {
  min(length: number, message?: Message): this;
  max(length: number, message?: Message): this;
  length(length: number, message?: Message): this;
  nonempty(message?: Message): this;
}

export type ZodArray<Item> = Sized<Item[]>;

export interface ZodString extends Sized<string> {
  regex(pattern: RegExp, message?: Message): this;
  startsWith(text: string, message?: Message): this;
  endsWith(text: string, message?: Message): this;
  includes(text: string, message?: Message): this;
  url(message?: Message): this;
  email(message?: Message): this;
  trim(): this;
  toLowerCase(): this;
  toUpperCase(): this;
}

export interface ZodNumber extends ZodType<number> {
  int(message?: Message): this;
  min(value: number, message?: Message): this;
  max(value: number, message?: Message): this;
  gt(value: number, message?: Message): this;
  gte(value: number, message?: Message): this;
  lt(value: number, message?: Message): this;
  lte(value: number, message?: Message): this;
  positive(message?: Message): this;
  nonnegative(message?: Message): this;
  multipleOf(value: number, message?: Message): this;
}

export interface ZodObject<S extends Shape, Rest = unknown> extends ZodType<Fields<S> & Rest> {
  readonly shape: S;
  extend<More extends Shape>(more: More): ZodObject<Omit<S, keyof More> & More, Rest>;
  pick<Key extends keyof S>(keys: Record<Key, true>): ZodObject<Pick<S, Key>, Rest>;
  omit<Key extends keyof S>(keys: Record<Key, true>): ZodObject<Omit<S, Key>, Rest>;
  partial(): ZodObject<{ [Key in keyof S]: ZodType<output<S[Key]> | undefined> & Optional }, Rest>;
  strict(): ZodObject<S>;
}

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

export function string(message?: Message): ZodString;
export function url(message?: Message): ZodString;
export function email(message?: Message): ZodString;
export function uuid(message?: Message): ZodString;
export function hostname(message?: Message): ZodString;
export function ipv4(message?: Message): ZodString;
export function ipv6(message?: Message): ZodString;
export function cidrv4(message?: Message): ZodString;
export function cidrv6(message?: Message): ZodString;
export function base64(message?: Message): ZodString;
export function number(message?: Message): ZodNumber;
export function int(message?: Message): ZodNumber;
export function boolean(message?: Message): ZodType<boolean>;
export function unknown(): ZodType<unknown>;
export function json(): ZodType<Json>;
export function literal<const T extends string | number | boolean | null>(value: T): ZodType<T>;
export function array<T>(item: ZodType<T>, message?: Message): ZodArray<T>;
export function optional<T>(schema: ZodType<T>): ZodType<T | undefined> & Optional;
export function lazy<T>(schema: () => ZodType<T>): ZodType<T>;
export function object<S extends Shape>(shape: S, message?: Message): ZodObject<S>;
export function strictObject<S extends Shape>(shape: S, message?: Message): ZodObject<S>;
export function looseObject<S extends Shape>(shape: S): ZodObject<S, Record<string, unknown>>;
export function record<Key extends string, T>(
  key: ZodType<Key>,
  value: ZodType<T>,
): ZodType<Record<Key, T>>;
export function tuple<const Items extends readonly ZodType[]>(
  items: Items,
): ZodType<{ -readonly [At in keyof Items]: output<Items[At]> }>;
export function union<const Options extends readonly ZodType[]>(
  options: Options,
  message?: Message,
): ZodType<output<Options[number]>>;
export function discriminatedUnion<const Options extends readonly ZodType[]>(
  key: string,
  options: Options,
): ZodType<output<Options[number]>>;

declare function choice<const Values extends readonly string[]>(
  values: Values,
  message?: Message,
): ZodType<Values[number]>;
export { choice as enum };

export const coerce: { string(): ZodString; number(): ZodNumber };
