import * as z from "zod";
import { entryFieldsSchema } from "../model/cluster_schema.ts";
import { attempt, HyveError } from "../model/errors.ts";
import { CONFIG, hint } from "../model/hints.ts";
import type { Json, ManagedKind, Module, ObjectKind, Plugin, Runner } from "./mod.ts";

/** Keys that may stand on any entry, so no kind can have them. */
const ENTRY_KEYS = Object.keys(entryFieldsSchema.shape);
const OPERATIONS = ["status", "create", "delete", "auth", "scale", "describe"];

/** The origin of the plugins that come with Hyve. */
export const BUILT_IN = "built-in";

export type Kind =
  | { type: "object"; plugin: string; definition: ObjectKind<unknown> }
  | { type: "managed"; plugin: string; definition: ManagedKind<unknown, Json> };

export interface Registered<T> {
  plugin: string;
  definition: T;
}

const callable = z.custom((value) => typeof value === "function", "expected a function");
const kindShape = z.object({
  key: z.string().regex(/^[a-zA-Z][\w-]*$/).refine((key) => !ENTRY_KEYS.includes(key), {
    error: ({ input }) =>
      `"${input}" is one of the keys that every entry has (${ENTRY_KEYS.join(", ")}), ` +
      "so give the kind another key, in the plugin and in its entries",
  }),
  schema: z.instanceof(z.ZodType, { error: "expected a zod schema, made with the host's z" }),
  commands: z.array(z.array(z.string()).min(1)).optional(),
  secrets: callable.optional(),
});
const SHAPES = {
  plugin: z.object({ name: z.string().min(1), setup: callable }),
  objectKind: kindShape.extend({ render: callable }),
  managedKind: kindShape.extend({
    plan: callable,
    remove: callable,
    planRemoval: callable.optional(),
    owns: callable.optional(),
    newestVersion: callable.optional(),
  }),
  runner: z.object({
    extension: z.string().regex(/^(\.\w+)?$/, `expected a dot and letters, such as ".py"`),
    kind: z.string().optional(),
    script: callable,
  }),
  module: z.object({
    name: z.string().min(1),
    ...Object.fromEntries(OPERATIONS.map((operation) => [operation, callable.optional()])),
  }),
};

/** What the plugins of one repository supply. Built-in ones register as any other does. */
export class Registry {
  /** Each plugin's name, and where it came from. */
  readonly plugins: Map<string, string> = new Map();
  readonly kinds: Map<string, Kind> = new Map();
  /** By extension, followed by the document's kind if the runner names one. */
  readonly runners: Map<string, Registered<Runner>> = new Map();
  readonly modules: Map<string, Registered<Module>> = new Map();

  async add(plugin: Plugin, origin: string): Promise<void> {
    await attempt(`Cannot load plugin ${origin}`, () => {
      // Another api may have another shape, so it is asked first.
      if (typeof plugin?.name === "string" && plugin.api !== 1) {
        throw new HyveError(`"${plugin.name}" has api ${JSON.stringify(plugin.api)}`, {
          hint: "This release of Hyve knows api 1. Upgrade Hyve, or use an older plugin.",
        });
      }
      check("plugin", plugin);
      const other = this.plugins.get(plugin.name);
      if (other) throw new HyveError(`the name "${plugin.name}" is taken by ${other}`);
    });
    this.plugins.set(plugin.name, origin);
    await attempt(`Cannot set up plugin "${plugin.name}" (${origin})`, () => this.#setUp(plugin));
  }

  #setUp(owner: Plugin): void | Promise<void> {
    const plugin = owner.name;
    return owner.setup({
      z,
      objectKind: (definition) => {
        check("objectKind", definition);
        claim(this.kinds, "key", definition.key, { type: "object", plugin, definition });
      },
      managedKind: (definition) => {
        check("managedKind", definition);
        claim(this.kinds, "key", definition.key, { type: "managed", plugin, definition });
      },
      runner: (definition) => {
        check("runner", definition);
        const form = [definition.extension, definition.kind].filter(Boolean).join(" ");
        claim(this.runners, "operation form", form, { plugin, definition });
      },
      module: (definition) => {
        check("module", definition);
        claim(this.modules, "module name", definition.name, { plugin, definition });
      },
    });
  }
}

export async function builtinRegistry(builtins: readonly Plugin[]): Promise<Registry> {
  const registry = new Registry();
  for (const plugin of builtins) await registry.add(plugin, BUILT_IN);
  return registry;
}

function check(what: keyof typeof SHAPES, value: unknown): void {
  const [issue] = SHAPES[what].safeParse(value, { jitless: true }).error?.issues ?? [];
  if (issue) throw new HyveError(`${[what, ...issue.path].join(".")}: ${issue.message}`);
}

function claim<T extends { plugin: string }>(
  table: Map<string, T>,
  what: string,
  key: string,
  value: NoInfer<T>,
): void {
  const holder = table.get(key);
  if (holder) {
    throw new HyveError(`the ${what} "${key}" is taken by plugin "${holder.plugin}"`, {
      hint: hint`Choose another ${what}, or remove one of the plugins from ${CONFIG}.`,
    });
  }
  table.set(key, value);
}
