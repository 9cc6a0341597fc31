// A hint says what to do next, and that depends on how Hyve runs: a flag or a file in local mode is
// an annotation or an object in cluster mode. So a hint is built from the terms below, and the
// reporter picks the wording.
import { type Override, OVERRIDES } from "./overrides.ts";

export type Mode = "local" | "cluster";

/** Text with one wording for each mode. */
export class Phrase {
  constructor(readonly wording: Readonly<Record<Mode, string>>) {}

  /** Commands such as `module validate --json` print problems themselves, and only run locally. */
  toJSON(): string {
    return this.wording.local;
  }
}

/** A string reads the same in both modes. */
export type Hint = string | Phrase;

export function renderHint(text: Hint, mode: Mode): string {
  return typeof text === "string" ? text : text.wording[mode];
}

/** Builds a hint from text and terms: hint`Check it, then ${override("acceptCreate", name)}.` */
export function hint(texts: TemplateStringsArray, ...terms: Hint[]): Phrase {
  return joinHints(texts.flatMap((text, index) => [text, terms[index]]), "");
}

/** Parts that are absent or empty are left out. */
export function joinHints(parts: readonly (Hint | false | undefined)[], separator = " "): Phrase {
  const join = (mode: Mode): string =>
    parts.flatMap((part) => part ? renderHint(part, mode) : []).join(separator);
  return term(join("local"), join("cluster"));
}

function term(local: string, cluster: string): Phrase {
  return new Phrase({ local, cluster });
}

/** How to turn an override on: `run "hyve reconcile dev --accept-create"`. */
export function override(key: Override, cluster?: string): Phrase {
  const { name } = OVERRIDES[key];
  return term(
    cluster ? `run "hyve reconcile ${cluster} --${name}"` : `run again with --${name}`,
    `set the annotation hyve.io/${name}=true`,
  );
}

/** What an override is called: `--skip-hooks`. */
export function overrideName(key: Override): Phrase {
  const { name } = OVERRIDES[key];
  return term(`--${name}`, `the annotation hyve.io/${name}=true`);
}

export const CONFIG = term("hyve.yaml", "the HyveConfig");

/** A setting by its path in hyve.yaml. The HyveConfig has the keys of `reconcile` at its top. */
export function setting(path: string): Phrase {
  return term(
    `"${path}" in hyve.yaml`,
    `"${path.replace(/^reconcile\./, "")}" in the HyveConfig`,
  );
}

/** Where variables are set. */
export const VARIABLES = term("the environment or in .env", "the Secret hyve-cli-secrets");

/** Where a cluster's state is stored. */
export function stateOf(cluster: string): Phrase {
  return term(`cluster-state/${cluster}.state.yaml`, "the object's status");
}

/** What tells the faults of a definition. */
export const VALIDATION = term(`"hyve validate"`, "its Ready condition");

export const LIST_CLUSTERS = term(`"hyve cluster list"`, `"kubectl get clusterdefinitions"`);
