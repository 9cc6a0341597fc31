# Shared by every operation: where the cluster's files are, and how its daemons are found and ended.
# shellcheck shell=sh
set -eu
umask 077

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

case ${HYVE_CLUSTER_NAME:-} in
  '' | .* | */*) fail "HYVE_CLUSTER_NAME must be a cluster's name, not \"${HYVE_CLUSTER_NAME:-}\"" ;;
esac

# The directory that create reported still holds after the repository or HYVE_HOME has moved. It
# comes from a file that anyone can edit, so it counts only if it is marked as this cluster's.
if [ -n "${HYVE_LOCAL_DIRECTORY:-}" ] && [ -f "$HYVE_LOCAL_DIRECTORY/$HYVE_CLUSTER_NAME.cluster" ]; then
  dir=$HYVE_LOCAL_DIRECTORY
else
  repository=$(pwd -P | cksum)
  dir=${HYVE_HOME:-$HOME/.hyve}/local/$HYVE_CLUSTER_NAME-${repository%% *}
  case $dir in /*) ;; *) dir=$PWD/$dir ;; esac
fi

# After a reboot the recorded id may be a stranger's, so the command line must name our directory.
running() {
  [ -s "$dir/$1.pid" ] || return 1
  read -r pid <"$dir/$1.pid"
  if [ -r /proc/self/cmdline ]; then
    grep -qsF -- "/${dir##*/}/" "/proc/$pid/cmdline"
  else
    case $(ps -ww -o args= -p "$pid") in *"/${dir##*/}/"*) ;; *) return 1 ;; esac
  fi
}

# A graceful stop can take a minute, and has nothing to save: etcd syncs each write.
stop() {
  while running "$1"; do
    kill -s KILL "$pid" || ! running "$1" || fail "Cannot stop $1 (process $pid)"
    sleep 0.05
  done
  rm -f "$dir/$1.pid"
}
