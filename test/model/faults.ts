import { FAILURES, type Fault, type ProxiedRequest } from "../support/fault_proxy.ts";
import type { Dice } from "./dice.ts";

export interface Disturbance {
  fault: Fault;
  /** The requests that it has failed. */
  hits: string[];
}

interface Target {
  matches(request: ProxiedRequest): boolean;
  /** About how many such requests a run makes. */
  among: number;
}

const isRecord = ({ path }: ProxiedRequest): boolean => path.includes("/secrets");
const isObject = (request: ProxiedRequest): boolean =>
  !isRecord(request) && /\/(namespaces|customresourcedefinitions|widgets)\b/.test(request.path);

const OF_HYVE: [weight: number, Target][] = [
  [4, { among: 2, matches: (it) => !it.helm && it.write }],
  [3, { among: 14, matches: (it) => !it.helm && !it.write && isObject(it) }],
  [1, { among: 4, matches: (it) => !it.helm && !isObject(it) }],
];

const OF_HELM: [weight: number, Target][] = [
  [4, { among: 3, matches: (it) => it.helm && it.write && isRecord(it) }],
  [4, { among: 2, matches: (it) => it.helm && it.write && isObject(it) }],
  [3, { among: 4, matches: (it) => it.helm && !it.write && isRecord(it) }],
  [3, { among: 5, matches: (it) => it.helm && !it.write && isObject(it) }],
  [1, { among: 6, matches: (it) => !it.helm && isRecord(it) }],
];

/** Fails one request, or two of a kind in a row, which gets past a single retry. */
export function randomFault(dice: Dice, helmHasWork: boolean): Disturbance {
  const { matches, among } = dice.weighted(helmHasWork && dice.chance(80) ? OF_HELM : OF_HYVE);
  const [failure, count] = [dice.pick(FAILURES)!, dice.chance(35) ? 2 : 1];
  let toSkip = Math.min(dice.below(among), dice.below(among + 1));
  const hits: string[] = [];
  const fault: Fault = (request) => {
    if (!matches(request) || toSkip-- > 0 || hits.length === count) return undefined;
    hits.push(
      `${failure} on ${request.helm ? "Helm" : "Hyve"}'s ${request.method} ${request.path}`,
    );
    return failure;
  };
  return { fault, hits };
}

/** Stands in for another cluster at the same address. It differs only in its kube-system. */
export const anotherCluster: Fault = ({ path }) => {
  if (path !== "/api/v1/namespaces/kube-system") return undefined;
  const metadata = { name: "kube-system", uid: "00000000-0000-0000-0000-000000000000" };
  return Response.json({ apiVersion: "v1", kind: "Namespace", metadata });
};
