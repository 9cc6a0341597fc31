import { join } from "node:path";

/** Each would send Helm to another cluster, user, namespace or store, or make it print values. */
const REDIRECTING = [
  "HELM_DEBUG",
  "HELM_DRIVER",
  "HELM_DRIVER_SQL_CONNECTION_STRING",
  "HELM_KUBEAPISERVER",
  "HELM_KUBEASGROUPS",
  "HELM_KUBEASUSER",
  "HELM_KUBECAFILE",
  "HELM_KUBECONTEXT",
  "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
  "HELM_KUBETLS_SERVER_NAME",
  "HELM_KUBETOKEN",
  "HELM_NAMESPACE",
  "KUBERNETES_MASTER",
];

export type Environment = Record<string, string | undefined>;

/**
 * The environment of Helm and kubectl, with their caches under `directory` and not in the user's
 * home. Registry logins, repositories and plugins stay the user's.
 */
export function environment(directory: string): Environment {
  return {
    ...Object.fromEntries(REDIRECTING.map((name) => [name, undefined])),
    HELM_CACHE_HOME: join(directory, "helm"),
    HELM_CONTENT_CACHE: join(directory, "helm", "content"),
    HELM_REPOSITORY_CACHE: join(directory, "helm", "repository"),
    KUBECACHEDIR: join(directory, "discovery"),
  };
}
