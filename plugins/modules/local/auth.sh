#!/bin/sh
# shellcheck source=common.sh
. "${HYVE_MODULE_DIR:-$(dirname "$0")}/common.sh"

running kube-apiserver || fail "The API server of $HYVE_CLUSTER_NAME is not running; hyve reconcile starts it"
cat "$dir/kubeconfig" >"$KUBECONFIG"
