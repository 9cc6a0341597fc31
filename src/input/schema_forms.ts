import type * as z from "zod";

export type Schema = z.core.$ZodType;
/** One of the things that a schema accepts, with nothing wrapped around it. */
export type Form = z.core.$ZodTypes["_zod"]["def"];
export type ObjectForm = Extract<Form, { type: "object" }>;

const cache = new WeakMap<Schema, Form[]>();

/** Looks through unions, defaults, pipes and the like, to what a file may hold. */
export function formsOf(schema: Schema): Form[] {
  let forms = cache.get(schema);
  if (!forms) cache.set(schema, forms = unwrap(schema));
  return forms;
}

/** Whether a scalar, with the type that it has, is of a kind that the form takes. */
export function takes(form: Form, value: string | number | boolean | null): boolean {
  switch (form.type) {
    case "any":
    case "unknown":
    case "custom":
    case "transform":
      return true;
    case "literal":
    case "enum":
      return constantsOf(form).some((constant) => typeof constant === typeof value);
    case "template_literal":
      return typeof value === "string";
    default:
      return form.type === (value === null ? "null" : typeof value);
  }
}

/** Whether the value under these keys may be `null`. */
export function takesNullAt(schema: Schema, [key, ...rest]: readonly string[]): boolean {
  return formsOf(schema).some((form) => {
    if (key === undefined || form.type === "any" || form.type === "unknown") {
      return takes(form, null);
    }
    if (form.type === "record") return takesNullAt(form.valueType, rest);
    if (form.type !== "object") return false;
    const field = Object.hasOwn(form.shape, key) ? form.shape[key] : form.catchall;
    return !!field && takesNullAt(field, rest);
  });
}

export function constantsOf(form: Form): readonly unknown[] {
  if (form.type === "literal") return form.values;
  return form.type === "enum" ? Object.values(form.entries) : [];
}

function unwrap(schema: Schema): Form[] {
  const form = (schema as z.core.$ZodTypes)._zod.def;
  switch (form.type) {
    case "optional":
    case "nonoptional":
    case "default":
    case "prefault":
    case "catch":
    case "readonly":
      return formsOf(form.innerType);
    case "nullable":
      return [...formsOf(form.innerType), { type: "null" }];
    case "lazy":
      return formsOf(form.getter());
    case "pipe":
      // `z.preprocess` takes anything, so what follows it is the better guide.
      return formsOf(form.in._zod.def.type === "transform" ? form.out : form.in);
    case "union":
      return form.options.flatMap(formsOf);
    case "intersection":
      return intersect(formsOf(form.left), formsOf(form.right));
    default:
      return [form];
  }
}

function intersect(lefts: Form[], rights: Form[]): Form[] {
  return lefts.flatMap((left) =>
    rights.map((right): Form => {
      if (left.type !== "object" || right.type !== "object") {
        return left.type === "object" ? right : left;
      }
      return { ...left, ...right, shape: { ...left.shape, ...right.shape } };
    })
  );
}
