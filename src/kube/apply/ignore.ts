import { groupOf, isCrd, isRecord, isSecret } from "../../model/objects.ts";
import type { IgnoreRule, KubeObject } from "../../plugin/mod.ts";
import { ownersOf } from "./field_sets.ts";
import { at, listAt, omit, recordAt, type Steps } from "../json.ts";

/** Those who write what is declared. */
const DECLARERS = ["hyve", "helm", "kubectl", "kubectl-client-side-apply"];

/** The fields of `object` that others own: by a rule, or as a blank for a controller to fill. */
export function heldPaths(object: KubeObject, rules: readonly IgnoreRule[]): Steps[] {
  return [...ruledPaths(object, rules), ...blanks(object)];
}

/** The paths of the rules that hold for `object`. */
export function ruledPaths(object: KubeObject, rules: readonly IgnoreRule[]): Steps[] {
  const { kind, metadata: { name } } = object;
  return rules
    .filter((rule) => (rule.kind ?? kind) === kind && (rule.name ?? name) === name)
    .map(({ path }) => isSecret(object) ? path.replace(/^\/stringData\b/, "/data") : path)
    .map(parsePointer);
}

/** A held field gets its live value. Leaving it out would remove it where Hyve alone owns it. */
export function holdLiveValues(object: KubeObject, live: KubeObject, held: Steps[]): KubeObject {
  const hold = (declared: unknown, here: Steps, [step, ...rest]: Steps): unknown => {
    if (step === undefined) {
      return declared === undefined && safeWithOthers(live, here) ? undefined : at(live, ...here);
    }
    if (Array.isArray(declared)) {
      const item = at(declared, step);
      const index = counterpart(item, Number(step), listAt(live, ...here));
      if (index === undefined) return declared;
      return declared.with(Number(step), hold(item, [...here, index], rest));
    }
    const record = declared ?? {};
    if (!isRecord(record) || Array.isArray(at(live, ...here))) return declared;
    const value = hold(at(record, step), [...here, step], rest);
    if (value === at(record, step)) return declared;
    return value === undefined ? omit(record, [String(step)]) : { ...record, [step]: value };
  };
  return held.reduce((result, steps) => hold(result, [], steps) as KubeObject, object);
}

/** An apply that does not mention this field leaves it as it is, and claims no share in it. */
function safeWithOthers(live: KubeObject, steps: Steps): boolean {
  return ownersOf(live, steps).every(({ manager, whole }) =>
    !whole && !DECLARERS.includes(manager)
  );
}

/** Where a declared item is in the live list, in which a webhook may have put others before it. */
function counterpart(item: unknown, index: number, live: unknown[]): number | undefined {
  if (item === undefined) return undefined;
  const name = at(item, "name");
  const found = at(live, index, "name") === name
    ? index
    : live.findIndex((other) => at(other, "name") === name);
  return live[found] === undefined ? undefined : found;
}

function parsePointer(pointer: string): Steps {
  return pointer.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

function blanks(object: KubeObject): Steps[] {
  if (object.kind === "ClusterRole" && object.aggregationRule) return [["rules"]];
  if (object.kind === "PersistentVolumeClaim" && object.apiVersion === "v1") {
    // Kubernetes fills these in, and then they cannot change. An empty class means "none".
    const { storageClassName = null, volumeName } = recordAt(object, "spec");
    return [
      ...storageClassName === null ? [["spec", "storageClassName"]] : [],
      ...volumeName ? [] : [["spec", "volumeName"]],
    ];
  }
  // `Cg==` is a line feed, which generators write where a value is required.
  return certificatePaths(object)
    .filter((steps) => ["", "Cg==", null].includes(at(object, ...steps) as string));
}

function certificatePaths(object: KubeObject): Steps[] {
  if (isCrd(object)) return [["spec", "conversion", "webhook", "clientConfig", "caBundle"]];
  if (isSecret(object) && object.type === "kubernetes.io/tls") {
    return ["tls.crt", "tls.key", "ca.crt"].map((key) => ["data", key]);
  }
  const group = groupOf(object.apiVersion);
  if (group === "apiregistration.k8s.io") return [["spec", "caBundle"]];
  if (group !== "admissionregistration.k8s.io") return [];
  return listAt(object, "webhooks").map((_, i) => ["webhooks", i, "clientConfig", "caBundle"]);
}
