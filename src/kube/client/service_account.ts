import { join } from "node:path";
import type { Variables } from "../../model/config.ts";
import { ifExists } from "../../system/files.ts";
import type { Kubeconfig } from "../contract.ts";

/** The pod's own credentials, or `undefined` outside a pod. kubectl rereads a rotated token. */
export async function serviceAccountKubeconfig(
  variables: Variables,
  directory = "/var/run/secrets/kubernetes.io/serviceaccount",
): Promise<Kubeconfig | undefined> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = variables;
  if (!host) return undefined;
  const namespace = (await ifExists(Deno.readTextFile(join(directory, "namespace"))))?.trim();
  if (!namespace) return undefined;
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  const name = "pod";
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster: { server, "certificate-authority": join(directory, "ca.crt") } }],
    users: [{ name, user: { tokenFile: join(directory, "token") } }],
  };
  return { text: JSON.stringify(config), namespace };
}
