import { defineScalarTag, dump, DUMP_SCHEMA, NOT_RESOLVED } from "js-yaml";
import { plainValue } from "./values.ts";

/** Has text quoted wherever our own reader would take it for something else. */
const schema = DUMP_SCHEMA.withTags(defineScalarTag("!typed", {
  implicit: true,
  resolve: (text) => plainValue(text) === text ? NOT_RESOLVED : plainValue(text),
  identify: () => false,
}));

/** YAML that every reader takes for `value`. From `flowLevel` down, a collection is one line. */
export function formatYaml(value: unknown, flowLevel = -1): string {
  return dump(value, {
    schema,
    flowLevel,
    lineWidth: -1,
    noRefs: true,
    skipInvalid: true,
    quoteStyle: "double",
  });
}
