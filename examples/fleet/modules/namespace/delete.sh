#!/bin/sh
set -eu
kubectl --kubeconfig "$FLEET_KUBECONFIG" delete namespace "$HYVE_CLUSTER_NAME" --ignore-not-found >&2
