import assert from "node:assert/strict";
import { stages } from "./order.ts";

Deno.test("objects come after what they need, and webhooks last", () => {
  const objects = [
    "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration",
    "example.com/v1 Issuer",
    "example.com/v1 Issuer",
    "example.com/v1 Service",
    "apps/v1 Deployment",
    "rbac.authorization.k8s.io/v1 RoleBinding",
    "v1 Secret kubernetes.io/service-account-token",
    "v1 ServiceAccount",
    "rbac.authorization.k8s.io/v1 Role",
    "apiextensions.k8s.io/v1 CustomResourceDefinition",
    "v1 Namespace",
  ].map((line) => {
    const [apiVersion, kind, type] = line.split(" ") as [string, string, string?];
    return { apiVersion, kind, type, metadata: { name: "x" } };
  });
  assert.deepEqual(stages(objects).map((stage) => stage.map(({ kind }) => kind)), [
    ["CustomResourceDefinition", "Namespace"],
    ["ServiceAccount", "Role"],
    ["Deployment", "RoleBinding", "Secret"],
    ["Issuer", "Issuer"],
    ["Service"],
    ["ValidatingWebhookConfiguration"],
  ]);
});
