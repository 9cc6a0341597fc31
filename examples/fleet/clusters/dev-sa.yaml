apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: dev-sa
  labels: { tier: dev }
spec:
  driver: { source: ./modules/namespace }
  region: sa
  profiles: [dev]
