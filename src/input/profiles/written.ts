import {
  type KindSchemas,
  profileDocumentSchema,
  withEntries,
} from "../../model/cluster_schema.ts";
import type { Json } from "../../model/public_types.ts";
import type { Node } from "../../model/yaml/nodes.ts";
import type { Document } from "../document.ts";
import { RESOURCES } from "../entries.ts";
import { scalarValue } from "../yaml/values.ts";

/** A definition's `spec` as data that can be written again: no default is filled in. */
export function writtenSpec(
  document: Document,
  schema: Parameters<typeof withEntries>[0],
  kinds: KindSchemas,
): Record<string, unknown> {
  const { spec } = withEntries(schema, kinds).shape;
  const written = document.input(spec, ["spec"]) as Record<string, unknown>;
  // A profile that inherits from none may still come after another.
  const keepNulls = document.has(["spec", "profiles"]) || schema === profileDocumentSchema;
  const resources = document.input(spec.shape.resources!, RESOURCES, { keepNulls });
  const vars = document.has(["spec", "vars"]) && document.node(["spec", "vars"]);
  return {
    ...written,
    ...(vars && { vars: writtenValue(vars, document) }),
    ...(document.has(RESOURCES) && { resources }),
  };
}

/** No schema says what a var is for, so a number that JSON would spell otherwise becomes text. */
export function writtenValue(node: Node, document: Document): Json {
  if (node.type === "list") return node.items.map((item) => writtenValue(item, document));
  if (node.type === "map") {
    const pairs = [...document.pairs(node)];
    return Object.fromEntries(
      pairs.map(([key, { value }]) => [key, writtenValue(value, document)]),
    );
  }
  const value = scalarValue(node);
  return typeof value === "number" && String(value) !== node.text ? node.text : value;
}
