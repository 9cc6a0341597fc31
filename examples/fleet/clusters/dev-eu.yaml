apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: dev-eu
  labels: { tier: dev }
spec:
  driver: { source: ./modules/namespace }
  region: eu
  profiles: [dev]
