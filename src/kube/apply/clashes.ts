import { isCustom } from "../../model/objects.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import { findMember, type Member, SEPARATOR } from "./field_sets.ts";
import { at, listAt, recordAt } from "../json.ts";

const HANDLER = /^(exec|httpGet|tcpSocket|grpc|sleep)$/;

/** By the name of the field or list that holds them, fields of which only one may be set. */
const ALTERNATIVES = new Map(Object.entries({
  "f:env": /^value(From)?$/,
  "f:valueFrom": /./,
  "f:volumes": /^(?!name$)/,
  "f:livenessProbe": HANDLER,
  "f:readinessProbe": HANDLER,
  "f:startupProbe": HANDLER,
  "f:postStart": HANDLER,
  "f:preStop": HANDLER,
}));

/**
 * Live fields that cannot stand beside the declared ones. An apply merges, so after a hand edit of
 * a port's number, or from `value` to `valueFrom`, it would have both and be refused for ever.
 */
export function clashes(live: KubeObject, body: KubeObject, members: readonly Member[]): Member[] {
  if (isCustom(body)) return []; // A custom resource has rules of its own.
  const clashing = members.filter((member) =>
    member.split(SEPARATOR).some((_, end, keys) => isRival(live, body, keys.slice(0, end + 1)))
  );
  return [...clashing, ...defaultedRollout(live, body)];
}

function isRival(live: KubeObject, body: KubeObject, keys: string[]): boolean {
  const [key, above] = [keys.at(-1)!, keys.slice(0, -1)];
  const holder = above.findLast((name) => name.startsWith("f:")) ?? "";
  const isPort = holder === "f:ports" && key.startsWith("k:");
  const alternative = key.startsWith("f:") ? ALTERNATIVES.get(holder) : undefined;
  if (!isPort && !alternative?.test(key.slice(2))) return false;

  const parent = findMember(body, above.join(SEPARATOR));
  const steps = findMember(live, keys.join(SEPARATOR));
  if (!parent || !steps || findMember(body, keys.join(SEPARATOR))) return false;
  if (alternative) return Object.keys(recordAt(body, ...parent)).some((it) => alternative.test(it));

  // It has the name of a declared port whose number is missing from the live list.
  const number = (port: unknown): unknown => at(port, "port") ?? at(port, "containerPort");
  const numbers = listAt(live, ...steps.slice(0, -1)).map(number);
  return listAt(body, ...parent).some((port) =>
    at(port, "name") === at(live, ...steps, "name") &&
    (at(port, "name") !== undefined || !numbers.includes(number(port)))
  );
}

/** The server fills these in for a rolling update, and refuses them with any other strategy. */
function defaultedRollout(live: KubeObject, body: KubeObject): Member[] {
  return ["strategy", "updateStrategy"].flatMap((field) => {
    const { type = "RollingUpdate", rollingUpdate } = recordAt(body, "spec", field);
    const defaults = Object.keys(recordAt(live, "spec", field, "rollingUpdate"));
    if (type === "RollingUpdate" || rollingUpdate || defaults.length === 0) return [];
    const member = ["f:spec", `f:${field}`, "f:rollingUpdate"].join(SEPARATOR);
    return [member, ...defaults.map((key) => `${member}${SEPARATOR}f:${key}`)];
  });
}
