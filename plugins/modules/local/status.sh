#!/bin/sh
# shellcheck source=common.sh
. "${HYVE_MODULE_DIR:-$(dirname "$0")}/common.sh"

if [ -f "$dir/ready" ] && running etcd && running kube-apiserver && running kube-controller-manager; then
  echo HYVE_CLUSTER_STATUS=ACTIVE
elif [ -d "$dir" ]; then
  echo "The control plane in $dir is not running" >&2
  echo HYVE_CLUSTER_STATUS=FAILED
else
  # A directory that we may not look into could hold the cluster.
  parent=$dir
  while [ ! -e "$parent" ]; do parent=$(dirname "$parent"); done
  [ -x "$parent" ] || fail "Cannot look for the cluster: no access to $parent"
  echo HYVE_CLUSTER_STATUS=NOT_FOUND
fi
