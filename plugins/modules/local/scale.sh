#!/bin/sh
# Both params belong to the API server, so it is started again with them. The data stays.
module=${HYVE_MODULE_DIR:-$(dirname "$0")}
# shellcheck source=common.sh
. "$module/common.sh"

stop kube-controller-manager
stop kube-apiserver
exec /bin/sh "$module/create.sh"
