import { InputError, type Problem } from "../model/errors.ts";
import { isRecord } from "../model/objects.ts";
import type { Json, KubeObject } from "../model/public_types.ts";
import { SourceText } from "./yaml/source_text.ts";
import { type Node, parseTrees } from "./yaml/tree.ts";
import { valueOf } from "./yaml/values.ts";

const MOST_PROBLEMS = 20;

/** Each document that is not empty, with the types that kubectl and Helm give it. */
export function parseYaml(text: string, origin: string): Json[] {
  const source = new SourceText(text, origin);
  return Array.from(parseTrees(source), (root) => valueOf(root, source));
}

/** The objects of a YAML or JSON manifest, as kubectl reads them. Lists are flattened. */
export function parseObjects(text: string, origin: string): KubeObject[] {
  const source = new SourceText(text, origin);
  const objects: KubeObject[] = [];
  const problems: Problem[] = [];

  const collect = (value: unknown, node: Node): void => {
    if (isList(value)) {
      const written = child(node, "items");
      for (const [index, item] of (value.items ?? []).entries()) {
        collect(
          withListType(value, item),
          (written?.type === "list" && written.items[index]) || node,
        );
      }
      return;
    }
    const violation = findViolation(value);
    if (!violation) objects.push(value as KubeObject);
    else if (problems.length < MOST_PROBLEMS) {
      const { start } = violation.path.reduce((parent, key) => child(parent, key) ?? parent, node);
      problems.push(source.error(start, violation.message, violation.hint).problem);
    }
  };

  for (const root of parseTrees(source)) collect(valueOf(root, source, true), root);
  const [first, ...rest] = problems;
  if (first) throw new InputError([first, ...rest]);
  return objects;
}

interface ObjectList {
  apiVersion?: unknown;
  kind: string;
  items: unknown[] | null;
}

function isList(value: unknown): value is ObjectList {
  return isRecord(value) && typeof value.kind === "string" && value.kind.endsWith("List") &&
    (Array.isArray(value.items) || value.items === null);
}

/** The items of a `ConfigMapList` may leave out what they are. */
function withListType({ apiVersion, kind }: ObjectList, item: unknown): unknown {
  if (!isRecord(item) || item.kind || item.apiVersion) return item;
  return { apiVersion, kind: kind.slice(0, -"List".length), ...item };
}

interface Violation {
  path: string[];
  message: string;
  hint?: string;
}

function findViolation(value: unknown): Violation | undefined {
  if (!isRecord(value)) {
    return {
      path: [],
      message: "The document is not a Kubernetes object",
      hint: 'Each needs apiVersion, kind and metadata.name, with "---" between documents.',
    };
  }
  const metadata = isRecord(value.metadata) ? value.metadata : {};
  return findTextViolation(value.apiVersion, ["apiVersion"]) ??
    findTextViolation(value.kind, ["kind"]) ??
    findTextViolation(metadata.name, ["metadata", "name"]) ??
    (typeof (metadata.namespace ?? "") === "string"
      ? undefined
      : findTextViolation(metadata.namespace, ["metadata", "namespace"]));
}

function findTextViolation(value: unknown, path: string[]): Violation | undefined {
  if (typeof value === "string" && value !== "") return undefined;
  if ((value ?? "") === "") return { path, message: `The object has no ${path.join(".")}` };
  return { path, message: `The object's ${path.join(".")} is not a string`, hint: "Quote it." };
}

function child(node: Node, key: string): Node | undefined {
  if (node.type !== "map") return undefined;
  return node.pairs.findLast((pair) => pair.key.text === key)?.value;
}
