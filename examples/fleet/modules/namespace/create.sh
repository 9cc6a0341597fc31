#!/bin/sh
set -eu
kubectl --kubeconfig "$FLEET_KUBECONFIG" create namespace "$HYVE_CLUSTER_NAME" >&2
# A cloud's module would print the ARN of a role that it made.
echo "HYVE_DNS_ROLE=arn:example:iam::role/$HYVE_CLUSTER_NAME-dns"
