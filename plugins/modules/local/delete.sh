#!/bin/sh
# shellcheck source=common.sh
. "${HYVE_MODULE_DIR:-$(dirname "$0")}/common.sh"

rm -f "$dir/ready"
stop kube-controller-manager
stop kube-apiserver
stop etcd
rm -rf "$dir"
