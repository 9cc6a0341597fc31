import type { Plugin } from "../src/plugin/mod.ts";
import helm from "./kinds/helm/mod.ts";
import kustomize from "./kinds/kustomize.ts";
import manifest from "./kinds/manifest.ts";
import secret from "./kinds/secret.ts";
import kubeconfig from "./modules/kubeconfig.ts";
import clusterAuth from "./runners/cluster_auth.ts";
import shell from "./runners/shell.ts";
import workflow from "./runners/workflow.ts";

export const builtins: readonly Plugin[] = [
  manifest,
  helm,
  secret,
  kustomize,
  shell,
  workflow,
  clusterAuth,
  kubeconfig,
];
