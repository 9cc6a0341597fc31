import { Buffer, isUtf8 } from "node:buffer";
import type { Variables } from "../../model/config.ts";
import { HyveError } from "../../model/errors.ts";
import type { Environment } from "../../reconcile/ports.ts";
import type { Reporter } from "../../report/events.ts";
import { checkVariables } from "../../secrets/parse.ts";
import { decrypt } from "../../secrets/sops.ts";
import type { Limits } from "../../system/process.ts";
import { pathOf } from "../objects/names.ts";
import type { Runtime } from "../settings.ts";
import type { Tenancy } from "../tenancy/tenancy.ts";

/** Any other name could be a path to another namespace. */
const SECRET_NAME = /^[a-z\d][a-z\d.-]*$/;

export interface EnvironmentOptions extends Limits {
  client: Runtime["host"]["client"];
  namespace: string;
  isTenant: boolean;
  reporter: Reporter;
}

/** The environment port for one namespace: its Secrets, and nothing of the controller's machine. */
export function namespaceEnvironment(
  { variables, toolVariables, root }: Tenancy,
  { client, namespace, isTenant, reporter, ...limits }: EnvironmentOptions,
): Environment {
  // Conditions and Events are shown to people who may not read the Secret.
  Object.values(variables).forEach(reporter.conceal);
  return {
    variables,
    allSecret: true,
    toolVariables,
    async read({ secret: name }): Promise<Variables> {
      if (name === undefined) {
        throw new HyveError("In cluster mode, envFrom can only name a Secret", {
          hint: `Put the variables in a Secret of ${namespace}, and write "secret: NAME".`,
        });
      }
      const secret = SECRET_NAME.test(name) &&
        await client.get<{ data?: Variables }>(pathOf("Secret", namespace, name));
      if (!secret) throw new HyveError(`The namespace ${namespace} has no such Secret`);
      return checkVariables(Object.fromEntries(Object.entries(secret.data ?? {}).map(decoded)));
    },
    async decrypt(file, { SOPS_AGE_KEY }): Promise<string> {
      // sops would use the controller's cloud identity, and call any address that the file names.
      if (isTenant) {
        throw new HyveError("Only a cluster in the controller's namespace may use SOPS files", {
          hint: "Put the values in a Secret, and name that in envFrom.",
        });
      }
      const env = { ...toolVariables, ...(SOPS_AGE_KEY && { SOPS_AGE_KEY }) };
      return await decrypt(file, { ...limits, env, cwd: root });
    },
  };
}

function decoded([name, data]: [string, string]): [string, string] {
  const bytes = Buffer.from(data, "base64");
  if (isUtf8(bytes)) return [name, bytes.toString()];
  throw new HyveError(`The value of ${name} is not text`, { hint: "Encode it as base64." });
}
