#!/bin/sh
set -eu
cat "$FLEET_KUBECONFIG" >"$KUBECONFIG"
kubectl config set-context --current --namespace "$HYVE_CLUSTER_NAME" >&2
