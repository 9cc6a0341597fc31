// What are flags and files in local mode are annotations and objects here.
import type { RunOptions } from "../reconcile/ports.ts";
import { isAnnotated, withoutAnnotations } from "./objects/metadata.ts";
import type { CustomObject } from "./objects/schemas.ts";

/** Each holds until a cycle has run to its end with it, and is then removed. */
const OVERRIDES = {
  "hyve.io/accept-create": "acceptCreate",
  "hyve.io/skip-hooks": "skipHooks",
  "hyve.io/recover-helm": "recoverHelm",
} as const satisfies Record<string, keyof RunOptions>;

const REWORDINGS: [RegExp, string][] = [
  [
    /run "hyve reconcile [^"]*--(accept-create|skip-hooks|recover-helm)"/g,
    "set the annotation hyve.io/$1=true",
  ],
  [/--(accept-create|skip-hooks|recover-helm)\b/g, "the annotation hyve.io/$1=true"],
  [/(?:reconcile\.(?=strictResourceDelete))?(\w*"? (?:in|from)) hyve\.yaml/g, "$1 the HyveConfig"],
  [
    /(?:in the environment or |export \w+, or )?(add \w+ to|in) \.env\b/g,
    "$1 the Secret hyve-cli-secrets",
  ],
  [/"hyve validate" lists/g, "its Ready condition says"],
  [/"hyve cluster list"/g, '"kubectl get clusterdefinitions"'],
  [/\(cluster-state\/\S+\.state\.yaml\)/g, "(the object's status)"],
];

export function overridesOf(object: CustomObject): RunOptions {
  const set = Object.entries(OVERRIDES).filter(([key]) => isAnnotated(object, key));
  return Object.fromEntries(set.map(([, option]) => [option, true]));
}

export function withoutOverrides(object: CustomObject, used: RunOptions): CustomObject {
  const spent = Object.entries(OVERRIDES).filter(([, option]) => used[option]);
  return withoutAnnotations(object, ...spent.map(([key]) => key));
}

/** The engine's advice, reworded for someone who has only kubectl. */
export function inClusterTerms(text: string): string {
  return REWORDINGS.reduce((said, [local, here]) => said.replace(local, here), text);
}
