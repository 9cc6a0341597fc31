import type { Kubeconfig } from "../kube/contract.ts";
import {
  chooseContext,
  credentialsOf,
  parseKubeconfig,
  resolveContext,
  toKubeconfig,
} from "../kube/kubeconfig/kubeconfig.ts";
import { HyveError } from "../model/errors.ts";
import type { Credentials } from "../plugin/mod.ts";
import type { Reporter } from "../report/events.ts";

export const AUTH_RESULT = "the kubeconfig from auth";

/** Keeps one context of what auth gave, and hides its credentials. It reads no file. */
export function acceptCredentials(given: Partial<Credentials>, reporter: Reporter): Kubeconfig {
  if (typeof given.kubeconfig !== "string" || given.kubeconfig.trim() === "") {
    throw new HyveError("auth succeeded, but wrote no kubeconfig", {
      hint:
        `It must write the file that $KUBECONFIG names. Hyve never falls back to your own context.`,
    });
  }
  const entries = parseKubeconfig(given.kubeconfig, AUTH_RESULT);
  for (const credential of credentialsOf(entries)) reporter.conceal(credential);
  const name = chooseContext(entries, AUTH_RESULT, given.context);
  return toKubeconfig(name, resolveContext(entries, name)!);
}

/** For a module whose auth has no named methods. */
export function refuseMethod(method: string | undefined, subject: string): void {
  if (method === undefined || method === "default") return;
  throw new HyveError(`${subject} has no auth method "${method}"`, {
    hint: "It has only one way to authenticate. Leave out --method.",
  });
}
