#!/bin/sh
set -eu
phase=$(kubectl --kubeconfig "${FLEET_KUBECONFIG:?run ./setup.sh first}" \
  get namespace "$HYVE_CLUSTER_NAME" --ignore-not-found -o 'jsonpath={.status.phase}')
case $phase in
  Active) echo HYVE_CLUSTER_STATUS=ACTIVE ;;
  Terminating) echo HYVE_CLUSTER_STATUS=DELETING ;;
  "") echo HYVE_CLUSTER_STATUS=NOT_FOUND ;;
esac
