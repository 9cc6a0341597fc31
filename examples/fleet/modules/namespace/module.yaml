apiVersion: v1
kind: Module
metadata:
  name: namespace
  description: Stands in for a cloud. A cluster is a namespace on the control plane of FLEET_KUBECONFIG.
