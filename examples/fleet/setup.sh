#!/bin/sh
# Starts the control plane that the twelve clusters share, and encrypts a token for each tier.
set -eu
cd "$(dirname "$0")"
umask 077
PATH=$PATH:${HYVE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/hyve/tools}/bin

[ -d .plane ] || hyve init --path .plane >/dev/null
hyve reconcile --path .plane
directory=$(sed -n 's/^  HYVE_LOCAL_DIRECTORY: //p' .plane/cluster-state/dev.state.yaml)

[ -f .age-key ] || age-keygen -o .age-key
mkdir -p secrets
for tier in dev staging prod; do
  [ -s "secrets/$tier.yaml" ] && continue
  echo "API_TOKEN: token-$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')" |
    sops encrypt --age "$(age-keygen -y .age-key)" --filename-override "$tier.yaml" \
      >"secrets/$tier.yaml"
done

cat >.env <<END
FLEET_KUBECONFIG='$directory/kubeconfig'
SOPS_AGE_KEY_FILE='$PWD/.age-key'
END
