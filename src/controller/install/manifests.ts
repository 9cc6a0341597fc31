import type { KindSchemas } from "../../model/cluster_schema.ts";
import type { KubeObject } from "../../plugin/mod.ts";
import { CONTROLLER, ENVIRONMENT_SECRET, HOST_ADMIN } from "../objects/names.ts";
import { customResourceDefinitions } from "./crds.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const PORT = 8080;
const READ = "get list watch";

export interface InstallOptions {
  namespace: string;
  image: string;
  kinds: KindSchemas;
}

/** All that the controller needs, in an order in which it can be applied. */
export function manifests({ namespace, image, kinds }: InstallOptions): KubeObject[] {
  const objects = [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    ...customResourceDefinitions(kinds),
    ...access(namespace),
    deployment(namespace, image),
  ];
  return objects.map((object: KubeObject) => {
    const labels = { "app.kubernetes.io/part-of": "hyve", ...object.metadata.labels };
    return { ...object, metadata: { ...object.metadata, labels } };
  });
}

function rule(group: string, resources: string, verbs: string, name?: string): object {
  return {
    apiGroups: [group],
    resources: resources.split(" "),
    ...(name && { resourceNames: [name] }),
    verbs: verbs.split(" "),
  };
}

function access(namespace: string): KubeObject[] {
  const account = (name: string): KubeObject => ({
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata: { name, namespace },
  });
  const binding = (name: string, kind: "Role" | "ClusterRole", role: string): KubeObject => ({
    apiVersion: RBAC,
    kind: `${kind}Binding`,
    metadata: { name, ...(kind === "Role" && { namespace }) },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name: role },
    subjects: [{ kind: "ServiceAccount", name, namespace }],
  });
  const everywhere = [
    rule("hyve.io", "clusterdefinitions", `${READ} update delete`),
    rule("hyve.io", "clusterdefinitions/status", "update"),
    rule("hyve.io", "profiles workflows resources", READ),
    rule("batch", "jobs", "get list create patch delete"),
    rule("", "pods", "get list"),
    rule("", "pods/log", "get"),
    rule("", "pods/exec", "get create"),
    // envFrom may name any Secret of the cluster's namespace.
    rule("", "secrets", "get create"),
    rule("", "secrets", READ, ENVIRONMENT_SECRET),
    rule("", "events", "list create"),
  ];
  const namespaceRules = [
    rule("hyve.io", "hyveconfigs", READ),
    rule("hyve.io", "hyveconfigs/status", "update"),
    rule("coordination.k8s.io", "leases", "create"),
    rule("coordination.k8s.io", "leases", "get update", CONTROLLER),
    rule("", "serviceaccounts/token", "create", HOST_ADMIN),
  ];
  // Whoever may edit a namespace may define clusters in it, but not their state, nor a HyveConfig.
  const tenant = {
    apiVersion: RBAC,
    kind: "ClusterRole",
    metadata: {
      name: "hyve-tenant",
      labels: { "rbac.authorization.k8s.io/aggregate-to-edit": "true" },
    },
    rules: [rule(
      "hyve.io",
      "clusterdefinitions profiles templates workflows resources",
      `${READ} create update patch delete deletecollection`,
    )],
  };
  return [
    account(CONTROLLER),
    { apiVersion: RBAC, kind: "ClusterRole", metadata: { name: CONTROLLER }, rules: everywhere },
    binding(CONTROLLER, "ClusterRole", CONTROLLER),
    {
      apiVersion: RBAC,
      kind: "Role",
      metadata: { name: CONTROLLER, namespace },
      rules: namespaceRules,
    },
    binding(CONTROLLER, "Role", CONTROLLER),
    { ...account(HOST_ADMIN), automountServiceAccountToken: false },
    binding(HOST_ADMIN, "ClusterRole", "cluster-admin"),
    tenant,
  ];
}

function deployment(namespace: string, image: string): KubeObject {
  const labels = { "app.kubernetes.io/name": CONTROLLER };
  const probe = (path: string): object => ({ httpGet: { path, port: "http" }, timeoutSeconds: 5 });
  const container = {
    name: "controller",
    image,
    args: ["controller", "run", `--listen=0.0.0.0:${PORT}`],
    env: [{ name: "HOME", value: "/home/hyve" }],
    ports: [{ name: "http", containerPort: PORT }],
    startupProbe: { ...probe("/healthz"), periodSeconds: 2, failureThreshold: 60 },
    livenessProbe: probe("/healthz"),
    readinessProbe: probe("/readyz"),
    resources: { requests: { cpu: "100m", memory: "512Mi" } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    volumeMounts: [{ name: "home", mountPath: "/home/hyve" }, { name: "tmp", mountPath: "/tmp" }],
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: CONTROLLER, namespace, labels },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: CONTROLLER,
          enableServiceLinks: false,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: 65532,
            runAsGroup: 65532,
            seccompProfile: { type: "RuntimeDefault" },
          },
          containers: [container],
          volumes: [
            { name: "home", emptyDir: {} },
            // Kubeconfigs are written here.
            { name: "tmp", emptyDir: { medium: "Memory" } },
          ],
        },
      },
    },
  };
}
