#!/bin/sh
# Starts whatever is not running and keeps what exists, so it can follow an interruption or a reboot.
# shellcheck source=common.sh
. "${HYVE_MODULE_DIR:-$(dirname "$0")}/common.sh"

TIMEOUT_SECONDS=300

# start DAEMON FLAGS...: in a session of its own, and with none of this run's variables or files.
start() {
  daemon=$1
  shift
  program=$(command -v "$daemon") || fail "$daemon is not on PATH; install it with: hyve tools install"
  rm -f "$dir/$daemon.pid"
  # The daemon records its own id, so that none is ever running without a record.
  # shellcheck disable=SC2016
  set -- /bin/sh -c 'echo $$ >"$0"; exec "$@"' "$dir/$daemon.pid" "$program" "$@"
  # etcd 3.4 starts on Arm only when told to.
  set -- env -i ETCD_UNSUPPORTED_ARCH=arm64 "$@"
  (
    cd "$dir"
    if command -v setsid >/dev/null; then
      set -- setsid "$@"
    else
      set -m
      set -- nohup "$@"
    fi
    "$@" </dev/null >"$daemon.log" 2>&1 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&- &
  )
  await "$daemon" test -s "$dir/$daemon.pid"
}

# await DAEMON CHECK...: succeeds when the check does, and fails when the daemon has ended.
await() {
  daemon=$1
  shift
  deadline=$(($(date +%s) + TIMEOUT_SECONDS))
  until "$@"; do
    if [ -s "$dir/$daemon.pid" ] && ! running "$daemon"; then
      # A process has no command line for an instant while it turns into the daemon.
      sleep 0.2
      running "$daemon" || return 1
    fi
    [ "$(date +%s)" -lt "$deadline" ] || give_up "$daemon" "was not ready after $TIMEOUT_SECONDS s"
    sleep 0.1
  done
}

give_up() {
  tail -n 5 "$dir/$1.log" >&2
  fail "$1 $2; its log is $dir/$1.log"
}

# keep FILE: stores standard input whole or not at all.
keep() {
  cat >"$dir/$1.new"
  mv "$dir/$1.new" "$dir/$1"
}

# Sockets in the private directory: a TCP port would show every Secret to every local user. Their
# paths are relative because a socket's path holds only about 100 bytes.
start_etcd() {
  rm -f "$dir/etcd:0" "$dir/peer:0"
  start etcd --data-dir="$dir/data" \
    --listen-client-urls=unix://etcd:0 --advertise-client-urls=unix://etcd:0 \
    --listen-peer-urls=unix://peer:0 --initial-advertise-peer-urls=unix://peer:0 \
    --initial-cluster=default=unix://peer:0 --heartbeat-interval=10 --election-timeout=100
  await etcd test -S "$dir/etcd:0" || give_up etcd "ended"
}

# The server makes its own certificate and key at its first start; the key also signs tokens.
start_apiserver() {
  echo "$port" | keep port
  set -f
  # shellcheck disable=SC2086
  start kube-apiserver --etcd-servers=unix://etcd:0 --cert-dir="$dir/pki" \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port="$port" \
    --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 \
    --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file=pki/apiserver.key \
    --service-account-signing-key-file=pki/apiserver.key \
    --token-auth-file=tokens.csv --authorization-mode=RBAC --allow-privileged=true \
    ${HYVE_PARAM_APISERVER_FLAGS:-}
  set +f
}

# Until our own server has the port, whoever else holds it is not to be asked.
apiserver_listens() {
  grep -qs 'Serving securely' "$dir/kube-apiserver.log"
}

apiserver_answers() {
  for path in /readyz /api/v1/namespaces/default; do
    kubectl --kubeconfig="$dir/kubeconfig" --cache-dir="$dir/cache" --request-timeout=10s \
      get --raw="$path" >/dev/null 2>&1 || return 1
  done
}

# kubeconfig USER
kubeconfig() {
  cat <<EOF
apiVersion: v1
kind: Config
current-context: "$HYVE_CLUSTER_NAME"
contexts:
  - name: "$HYVE_CLUSTER_NAME"
    context: {cluster: "$HYVE_CLUSTER_NAME", user: "$HYVE_CLUSTER_NAME"}
clusters:
  - name: "$HYVE_CLUSTER_NAME"
    cluster:
      server: https://127.0.0.1:$port
      certificate-authority-data: $(base64 <"$dir/pki/apiserver.crt" | tr -d '\n')
users:
  - name: "$HYVE_CLUSTER_NAME"
    user: {token: "$(sed -n "s/,$1,.*//p" "$dir/tokens.csv")"}
EOF
}

random_hex() { od -An -v -N"$1" -tx1 /dev/urandom | tr -d ' \n'; }

# Below the range from which systems give ports to outgoing connections.
random_port() { echo $((20000 + 0x$(random_hex 2) % 10000)); }

case ${HYVE_PARAM_PORT:-} in
  *[!0-9]*) fail "The param port must be a number, not \"$HYVE_PARAM_PORT\"" ;;
esac

mkdir -p "$dir"
: >"$dir/$HYVE_CLUSTER_NAME.cluster"
printf 'HYVE_LOCAL_DIRECTORY=%s\n' "$dir"
rm -f "$dir/ready"

# Nobody has used a cluster that never gave out a kubeconfig, and its files may be half written.
if [ ! -f "$dir/kubeconfig" ]; then
  stop kube-apiserver
  stop etcd
  rm -rf "$dir/data" "$dir/pki"
  keep tokens.csv <<EOF
$(random_hex 32),admin,admin,system:masters
$(random_hex 32),system:kube-controller-manager,controllers,system:masters
EOF
fi

echo "Starting etcd, kube-apiserver and kube-controller-manager in $dir" >&2
running etcd || start_etcd

port=$(cat "$dir/port" 2>/dev/null || random_port)
if ! running kube-apiserver; then
  # It holds the old address, which may be about to change.
  stop kube-controller-manager
  port=${HYVE_PARAM_PORT:-$port}
  start_apiserver
fi
until await kube-apiserver apiserver_listens; do
  grep -q 'address already in use' "$dir/kube-apiserver.log" || give_up kube-apiserver "ended"
  [ -z "${HYVE_PARAM_PORT:-}" ] || fail "Port $port is in use; change or remove the param port"
  port=$(random_port)
  start_apiserver
done
kubeconfig admin | keep kubeconfig
await kube-apiserver apiserver_answers || give_up kube-apiserver "ended"

if ! running kube-controller-manager; then
  kubeconfig system:kube-controller-manager | keep controllers.kubeconfig
  start kube-controller-manager --kubeconfig="$dir/controllers.kubeconfig" \
    --secure-port=0 --leader-elect=false --kube-api-qps=200 --kube-api-burst=400 \
    --root-ca-file=pki/apiserver.crt --service-account-private-key-file=pki/apiserver.key \
    --flex-volume-plugin-dir=volume-plugins
fi
await kube-controller-manager grep -qs 'Caches are synced' "$dir/kube-controller-manager.log" ||
  give_up kube-controller-manager "ended"

: >"$dir/ready"
echo "HYVE_CLUSTER_ENDPOINT=https://127.0.0.1:$port"
