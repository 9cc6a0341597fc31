import { join } from "node:path";
import type { Json, Sandbox } from "../support/mod.ts";

export const ACTIVE = "echo HYVE_CLUSTER_STATUS=ACTIVE\n";
/** ACTIVE once the file `made` is in the repository's root. */
export const ACTIVE_ONCE_MADE =
  `if [ -f made ]; then ${ACTIVE}else echo HYVE_CLUSTER_STATUS=NOT_FOUND; fi\n`;

/** Writes the module `modules/m`, and a cluster of it for each name. */
export async function writeModule(
  box: Sandbox,
  files: Record<string, string | Uint8Array | object>,
  clusters: Record<string, Json> = { dev: {} },
): Promise<void> {
  const all = { "module.yaml": manifest(), ...files };
  await box.write(Object.fromEntries(Object.entries(all).map(([n, c]) => [`modules/m/${n}`, c])));
  for (const [name, spec] of Object.entries(clusters)) {
    await box.cluster(name, { driver: { source: "./modules/m" }, ...spec });
  }
}

export function manifest(spec: object = {}, metadata: object = {}): object {
  return { apiVersion: "v1", kind: "Module", metadata: { name: "m", ...metadata }, spec };
}

export const AUTH_ONLY = { "module.yaml": manifest({}, { type: "authOnly" }) };

export function clusterAuth(spec: object): object {
  return { apiVersion: "v1", kind: "ClusterAuth", metadata: { name: "m-auth" }, spec };
}

/** A kubeconfig of a server that nothing contacts, in which everything has one name. */
export function kubeconfigText(token: string, name = "default"): string {
  return `apiVersion: v1
kind: Config
current-context: ${name}
clusters:
- name: ${name}
  cluster:
    server: https://127.0.0.1:1/${name}
contexts:
- name: ${name}
  context:
    cluster: ${name}
    user: ${name}
users:
- name: ${name}
  user:
    token: ${token}
`;
}

/** Shell code that prints that kubeconfig. Its arguments may hold variables. */
export function printKubeconfig(token: string, name?: string): string {
  return `printf %s "${kubeconfigText(token, name)}"`;
}

export function homeKubeconfig(box: Sandbox): string {
  return join(box.home, ".kube", "config");
}

/** Each context of `~/.kube/config` with its token, as kubectl reads them. */
export async function homeTokens(box: Sandbox): Promise<Record<string, string>> {
  const { contexts, users } =
    (await box.run("kubectl", ["config", "view", "--raw", "-o", "json"])).json;
  const tokenOf = (name: string): string => users.find((u: Json) => u.name === name).user.token;
  return Object.fromEntries((contexts ?? []).map((c: Json) => [c.name, tokenOf(c.context.user)]));
}
