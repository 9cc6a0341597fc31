// The names by which Hyve is known in Kubernetes. Like all that we offer, they are kept for good.
import { API_VERSION } from "../../model/cluster_schema.ts";

export const HOME_NAMESPACE = "hyve-system";
export const FINALIZER = "hyve.io/cluster-cleanup";
export const ENVIRONMENT_LABEL = "hyve.io/environment";
export const ENVIRONMENT_SECRET = "hyve-cli-secrets";
export const CONFIG_NAME = "hyve-config";
/** The Deployment, its service account and roles, and the Lease. */
export const CONTROLLER = "hyve-controller";
/** The service account whose tokens are the host's cluster-admin kubeconfigs. */
export const HOST_ADMIN = "hyve-host-admin";

export const PLURALS = {
  ClusterDefinition: "clusterdefinitions",
  Profile: "profiles",
  Template: "templates",
  Workflow: "workflows",
  Resource: "resources",
  HyveConfig: "hyveconfigs",
} as const;
export type HyveKind = keyof typeof PLURALS;

const COLLECTIONS = {
  Job: ["/apis/batch/v1", "jobs"],
  Lease: ["/apis/coordination.k8s.io/v1", "leases"],
  Pod: ["/api/v1", "pods"],
  Secret: ["/api/v1", "secrets"],
  Event: ["/api/v1", "events"],
  ServiceAccount: ["/api/v1", "serviceaccounts"],
} as const;

/** The path of an object, of a namespace's objects of one kind, or of all of them. */
export function pathOf(
  kind: HyveKind | keyof typeof COLLECTIONS,
  namespace?: string,
  name?: string,
): string {
  const [prefix, plural] = kind in PLURALS
    ? [`/apis/${API_VERSION}`, PLURALS[kind as HyveKind]]
    : COLLECTIONS[kind as keyof typeof COLLECTIONS];
  const parts = [...namespace ? ["namespaces", namespace] : [], plural, ...name ? [name] : []];
  return [prefix, ...parts.map(encodeURIComponent)].join("/");
}

export function isObjectName(name: string): boolean {
  return name.length <= 253 && name.split(".").every((part) => /^(?!-)[a-z\d-]+(?<!-)$/.test(part));
}

/** What a reference may mean in an environment, in the order in which it is tried. */
export function candidates(reference: string, labels: Record<string, string> = {}): string[] {
  return [reference, `${labels[ENVIRONMENT_LABEL] || "default"}-${reference}`].filter(isObjectName);
}

/** `namespace/name`. */
export function keyOf({ metadata }: { metadata: { namespace: string; name: string } }): string {
  return `${metadata.namespace}/${metadata.name}`;
}
