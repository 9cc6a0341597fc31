import type { Variables } from "../../model/config.ts";
import { describeEnvSource, type EnvSource } from "../../model/env_from.ts";
import { attempt } from "../../model/errors.ts";
import { readFileSource, requireEncrypted } from "../../secrets/sources.ts";
import type { Repository } from "../repository.ts";
import type { Findings } from "./findings.ts";

/** With `noEnv`, the variables and their files need not be there, as in a lint job. */
export type CheckedRepository = Repository & { noEnv?: boolean };

/** What can be known of a cluster's variables without running a program. */
export interface KnownVariables {
  variables: Variables;
  /** Those that came from `envFrom`. */
  own: Variables;
  /** If false, a variable that is unset here may be set in a real run. */
  complete: boolean;
}

/** Reads the `file` sources, and checks that each `sops` source is an encrypted file. */
export async function checkEnvFrom(
  { variables, sources, reporter, noEnv }: CheckedRepository,
  envFrom: readonly EnvSource[],
  findings: Findings,
): Promise<KnownVariables> {
  const own: Record<string, string> = {};
  let complete = !noEnv;
  for (const source of envFrom) {
    const check = async (): Promise<Variables | undefined> => {
      if (source.sops !== undefined) await requireEncrypted(source.sops, sources.file);
      if (source.sops !== undefined || source.command || noEnv) return undefined;
      return await readFileSource(source, sources.file);
    };
    const read = await findings.attempt(
      source.location,
      () => attempt(`Cannot use ${describeEnvSource(source)}`, check),
    );
    complete &&= read !== undefined;
    Object.assign(own, read);
  }
  Object.values(own).forEach(reporter.conceal);
  return { variables: { ...variables, ...own }, own, complete };
}
